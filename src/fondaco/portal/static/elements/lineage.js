// <fd-lineage> holds a graph whose every control is a link or a form. It follows those in place, and traces what is pointed at.
import { Camera } from "../camera.js";
import { errorNote, request } from "../requests.js";

customElements.define("fd-lineage", class extends HTMLElement {
  #camera = new Camera();
  #loading;
  #goBack = () => location.search === this.#shown || this.#load(location.href);
  #shown = location.search;

  connectedCallback() {
    this.#camera.attach(this.querySelector(".viewport"));
    this.onclick = (event) => this.#click(event);
    this.onsubmit = (event) => {
      event.preventDefault();
      const fields = [...new FormData(event.target)].filter(([, value]) => value);
      this.#load(`?${new URLSearchParams(fields)}`, event.target);
    };
    this.onpointerover = ({ target }) => this.#trace(target);
    this.addEventListener("focusin", ({ target }) => this.#trace(target));
    this.onkeydown = ({ key, target }) => {
      if (key === "Escape" && !target.closest("dialog")) this.querySelector("[data-on-escape]")?.click();
    };
    addEventListener("popstate", this.#goBack);
  }

  disconnectedCallback() {
    removeEventListener("popstate", this.#goBack);
  }

  #click(event) {
    const zoom = event.target.closest("[data-zoom]");
    if (zoom) return this.#camera.zoom(zoom.dataset.zoom);
    const link = event.target.closest("a[href^='?']");
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.#load(link.getAttribute("href"), link);
  }

  /** With no `control`, the history has moved already. */
  async #load(url, control) {
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController());
    this.ariaBusy = "true";
    try {
      const page = new DOMParser().parseFromString(await (await request(url, { signal })).text(), "text/html");
      if (control) history.pushState(null, "", url);
      this.#shown = location.search;
      this.#show(page.querySelector("fd-lineage"), control);
    } catch (error) {
      if (signal.aborted) return;
      this.querySelector("[role=alert]")?.remove();
      (this.querySelector("dialog[open] form") ?? this.querySelector(".notices")).append(errorNote(error.message));
    }
    this.ariaBusy = null;
  }

  /** The card that was used stays under the pointer, and the focus stays on its control. */
  #show(next, control) {
    const held = (control?.closest(".card") ?? this.querySelector(".root"))?.dataset.card;
    const focused = this.querySelector("dialog[open]") ? "window" : document.activeElement.id;
    const [before, scrolled] = [this.#cornerOf(held), this.querySelector(".listing")?.scrollTop];
    const camera = this.#camera;
    this.replaceChildren(...next.childNodes);
    this.querySelector(".listing")?.scrollTo(0, scrolled);
    camera.attach(this.querySelector(".viewport"));
    const after = this.#cornerOf(held);
    if (control?.closest(".bar")) camera.isMoved = false;
    if (before && after) {
      camera.pan(before.x - after.x, before.y - after.y);
      // Reading the layout makes the glide begin from here.
      this.#cornerOf(held);
      camera.glide(true);
      camera.isMoved ||= Boolean(control?.closest(".card")) && !camera.showsAll;
      if (camera.isMoved && control?.closest(".card")) camera.reveal(document.getElementById(held));
    } else {
      camera.isMoved = false;
    }
    (document.getElementById(focused) ?? this.querySelector(".viewport, .listing")).focus({ preventScroll: true });
  }

  #cornerOf(card) {
    return card && document.getElementById(card)?.querySelector(".target").getBoundingClientRect();
  }

  /** Marks all that a card or a column comes from and goes into. */
  #trace(target) {
    for (const each of this.querySelectorAll(".traced")) each.classList.remove("traced");
    const start = target.closest("[data-key]")?.dataset.key;
    if (!start) return;
    const lines = this.querySelectorAll(".line");
    for (const [near, far] of [["from", "to"], ["to", "from"]]) {
      const [leaving, reached] = [Map.groupBy(lines, (line) => line.dataset[near]), new Set([start])];
      for (const key of reached) {
        for (const line of leaving.get(key) ?? []) {
          reached.add(line.dataset[far]);
          for (const each of [line, document.getElementById(line.dataset[far])]) each.classList.add("traced");
        }
      }
    }
  }
});
