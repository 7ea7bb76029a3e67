// <fd-depends on="FIELD" matches="PATTERN"> holds a fieldset that is shown, and sent, only while that field of its form matches.
customElements.define("fd-depends", class extends HTMLElement {
  connectedCallback() {
    const field = this.closest("form").elements[this.getAttribute("on")];
    const pattern = new RegExp(this.getAttribute("matches"));
    const follow = () => (this.hidden = this.querySelector("fieldset").disabled = !pattern.test(field.value));
    field.addEventListener("input", follow);
    follow();
  }
});
