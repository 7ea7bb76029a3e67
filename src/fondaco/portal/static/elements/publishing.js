// <fd-publishing> completes and adds tables, and keeps the forecast of the grade current.
import { errorNote, request } from "../requests.js";

const BASE = "/market/publish";

/** Runs once typing pauses, and gives up the run before it. */
function whenIdle(milliseconds, work) {
  let timer, running;
  return () => {
    clearTimeout(timer);
    running?.abort();
    timer = setTimeout(() => work((running = new AbortController()).signal), milliseconds);
  };
}

customElements.define("fd-publishing", class extends HTMLElement {
  #form = this.querySelector("form");
  #picker = this.querySelector("[data-picker]");
  #wanted = this.#picker.querySelector("input");
  #chosen = this.querySelector("[data-chosen]");

  connectedCallback() {
    const complete = whenIdle(120, (signal) => this.#complete(signal));
    this.#wanted.oninput = ({ inputType }) => {
      const wasPicked = inputType === undefined || inputType === "insertReplacementText";
      wasPicked ? this.#add() : complete();
    };
    this.#wanted.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.#add();
    };
    this.#picker.querySelector("button").onclick = () => this.#add();
    this.#chosen.onclick = ({ target }) => {
      if (!target.closest("[data-removes]")) return;
      target.closest(".market-candidate").remove();
      this.#wanted.focus();
      this.#forecast();
    };
    // Enter in a field would publish what is half written.
    this.#form.onkeydown = ({ key, target }) => !(key === "Enter" && target.matches("input"));
    this.#form.oninput = ({ target }) => target.name && this.#forecast();
    this.#forecast();
  }

  get #tables() {
    return new FormData(this.#form).getAll("table");
  }

  async #complete(signal) {
    const asking = request(`${BASE}/tables?${new URLSearchParams({ q: this.#wanted.value })}`, { signal });
    const names = await asking.then((response) => response.json()).catch(() => null);
    if (names) this.#wanted.list.replaceChildren(...names.map((name) => new Option("", name)));
  }

  async #add() {
    const typed = this.#wanted.value.trim().toLowerCase();
    if (!typed) return this.#wanted.focus();
    const fitting = [...this.#wanted.list.options].filter(({ value }) => value.includes(typed));
    const table = fitting.length === 1 && !typed.includes(".") ? fitting[0].value : typed;
    this.#picker.parentElement.querySelector("[role=alert]")?.remove();
    try {
      const added = document.createElement("template");
      added.innerHTML = await (await request(`${BASE}/candidate?${new URLSearchParams({ table })}`)).text();
      if (!this.#tables.includes(added.content.querySelector("[name=table]").value)) this.#chosen.append(added.content);
      this.#wanted.value = "";
      this.#forecast();
    } catch (error) {
      this.#picker.after(errorNote(error.message));
    }
  }

  #forecast = whenIdle(500, async (signal) => {
    this.#form.elements.name.placeholder = this.#tables[0]?.split(".").at(-1) ?? "";
    const place = this.querySelector("[data-forecast]");
    const body = new URLSearchParams(new FormData(this.#form));
    try {
      place.innerHTML = await (await request(`${BASE}/forecast`, { method: "POST", body, signal })).text();
    } catch (error) {
      if (!signal.aborted) place.replaceChildren(errorNote(error.message));
    }
  });
});
