// <fd-small-graph> holds a graph that may be wider than its place, and keeps the graph's own table in the middle.
customElements.define("fd-small-graph", class extends HTMLElement {
  connectedCallback() {
    const middle = (element) => {
      const { left, width } = element.getBoundingClientRect();
      return left + width / 2;
    };
    new ResizeObserver(() => this.scrollBy(middle(this.querySelector(".root .body")) - middle(this), 0)).observe(this);
  }
});
