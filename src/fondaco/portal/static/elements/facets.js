// <fd-facets> folds the filters on a phone, and keeps the keyboard's place when a choice reloads the page.
const KEY = "fondaco.facet";

customElements.define("fd-facets", class extends HTMLElement {
  connectedCallback() {
    const panel = this.querySelector("details");
    const narrow = matchMedia("(width < 60rem)");
    narrow.onchange = () => (panel.open = !narrow.matches);
    narrow.onchange();

    const placeOf = ({ name, value }) => `${name}=${value}`;
    this.onchange = ({ target }) => sessionStorage.setItem(KEY, placeOf(target));
    [...this.querySelectorAll("input")].find((each) => placeOf(each) === sessionStorage.getItem(KEY))?.focus({ preventScroll: true });
    sessionStorage.removeItem(KEY);
  }
});
