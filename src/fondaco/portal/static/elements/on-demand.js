// <fd-on-demand> becomes its template when its button is pressed.
customElements.define("fd-on-demand", class extends HTMLElement {
  connectedCallback() {
    this.querySelector("button").onclick = () => this.replaceWith(this.querySelector("template").content);
  }
});
