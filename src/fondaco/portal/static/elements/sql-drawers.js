// <fd-sql-drawers> lists tables, saved queries and history. Each is fetched when it is shown.
import { errorNote, request, toast } from "../requests.js";
import { showTab } from "../sql/dom.js";

const fetched = async (url, options) => (await request(url, options)).text();

customElements.define("fd-sql-drawers", class extends HTMLElement {
  #loading;
  #typing;

  connectedCallback() {
    this.onclick = ({ target }) => this.#click(target.closest("button"))?.catch((error) => toast(error.message));
    this.oninput = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#load(), 150);
    };
    this.#load();
  }

  /** For those whose lists may have changed. */
  refresh(...names) {
    for (const name of names) delete this.querySelector(`#${name}`)?.dataset.shown;
    this.#load();
  }

  async #load() {
    const panel = this.querySelector("[role=tabpanel]:not([hidden])"), listing = panel.querySelector(".listing");
    const url = `/sql/${panel.id}?${new URLSearchParams({ q: panel.querySelector("input").value.slice(0, 200) })}`;
    if (panel.id === "tables" && panel.dataset.shown === url) return;
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController());
    try {
      listing.innerHTML = await fetched(url, { signal });
      panel.dataset.shown = url;
    } catch (error) {
      if (!signal.aborted) listing.replaceChildren(errorNote(error.message));
    }
  }

  async #click(button) {
    if (button?.role === "tab") {
      showTab(button);
      await this.#load();
    } else if (button?.dataset.more) {
      button.disabled = true;
      const more = await fetched(button.dataset.more).finally(() => (button.disabled = false));
      button.insertAdjacentHTML("afterend", more);
      button.nextElementSibling?.querySelector("button")?.focus();
      button.remove();
    } else if (button?.dataset.src) {
      const opens = button.ariaExpanded === "false", entry = button.parentElement;
      const columns = opens ? await fetched(button.dataset.src) : "";
      entry.nextElementSibling?.remove();
      entry.insertAdjacentHTML("afterend", columns);
      button.ariaExpanded = opens;
    }
  }
});
