// <fd-fragment src every?> fills itself from the server: once for what is slow, or every so many seconds for what is live.
import { errorNote, request } from "../requests.js";

customElements.define("fd-fragment", class extends HTMLElement {
  #timer;
  #shown;

  connectedCallback() {
    this.load();
  }

  disconnectedCallback() {
    clearTimeout(this.#timer);
  }

  async load() {
    clearTimeout(this.#timer);
    let goesOn = this.hasAttribute("every");
    try {
      if (this.#shown === undefined || !this.#isLeftAlone()) this.#show(await (await request(this.getAttribute("src"))).text());
    } catch (error) {
      this.replaceChildren(errorNote(error.message));
      this.#shown = "";
      goesOn &&= ![401, 403, 404].includes(error.status);
    }
    this.ariaBusy = null;
    if (goesOn && this.isConnected) this.#timer = setTimeout(() => this.load(), this.getAttribute("every") * 1000);
  }

  /** Nobody looks, or a change would take away what the reader holds. */
  #isLeftAlone() {
    const selection = getSelection();
    const isSelected = !selection.isCollapsed && this.contains(selection.anchorNode);
    return document.hidden || isSelected || this.querySelector(":focus-visible, dialog[open], [aria-busy]");
  }

  #show(html) {
    if (html === this.#shown) return;
    const offsets = [...this.querySelectorAll(".scrolls")].map((each) => [each.scrollLeft, each.scrollTop]);
    this.innerHTML = this.#shown = html;
    this.querySelectorAll(".scrolls").forEach((each, at) => each.scrollTo(...(offsets[at] ?? [0, 0])));
  }
});
