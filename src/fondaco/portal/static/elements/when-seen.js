// <fd-when-seen> holds a template, and becomes it once it is on screen: a closed dialog then costs no request.
customElements.define("fd-when-seen", class extends HTMLElement {
  connectedCallback() {
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some((each) => each.isIntersecting)) return;
      observer.disconnect();
      this.replaceWith(this.querySelector("template").content);
    });
    observer.observe(this);
  }
});
