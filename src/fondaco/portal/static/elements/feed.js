// <fd-feed src> keeps a stream's newest events up to date. The server runs a query only when its mark has moved.
import { errorNote, request } from "../requests.js";

const EVERY_MS = 2000;
// A page that is left open on a busy stream must not query for ever.
const MOST_UPDATES = 100;

customElements.define("fd-feed", class extends HTMLElement {
  #mark = "";
  #updatesLeft = MOST_UPDATES;

  connectedCallback() {
    this.list = this.querySelector("[data-events]");
    this.button = this.querySelector("[data-pauses]");
    this.button?.addEventListener("click", () => this.#allow(this.#updatesLeft ? 0 : MOST_UPDATES));
    this.#follow();
  }

  async #follow() {
    let goesOn = await this.#update();
    while (goesOn && this.isConnected) {
      await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
      if (this.isConnected && this.#updatesLeft && !this.#isLeftAlone()) goesOn = await this.#update();
    }
  }

  /** Returns whether asking again can bring more. */
  async #update() {
    try {
      const response = await request(`${this.getAttribute("src")}?${new URLSearchParams({ seen: this.#mark })}`);
      if (response.status === 204) return true;
      this.list.innerHTML = await response.text();
      this.#mark = response.headers.get("Fondaco-Mark");
      this.#allow(this.#updatesLeft - 1);
      return Boolean(this.#mark);
    } catch (error) {
      this.list.replaceChildren(errorNote(error.message));
      this.#mark = "";
      // A query that failed would fail again, and each try would be recorded.
      if (error.status) this.#allow(0);
      return Boolean(this.button);
    }
  }

  #allow(updates) {
    this.#updatesLeft = Math.max(updates, 0);
    if (this.button) this.button.textContent = this.#updatesLeft ? "Pause" : "Paused. Resume";
  }

  /** Nobody looks, or someone is reading an event. */
  #isLeftAlone() {
    return document.hidden || this.list.querySelector("[open], :focus-visible");
  }
});
