// <fd-workbench> joins the editor, the result and the drawers, and knows which saved query is open.
import { errorNote, request, toast } from "../requests.js";
import { readDraft, writeDraft } from "../sql/draft.js";
import { forgetNames } from "../sql/suggestions.js";
import "./sql-drawers.js";
import "./sql-editor.js";
import "./sql-result.js";

const savedUrl = (name) => `/sql/saved/${encodeURIComponent(name)}`;

customElements.define("fd-workbench", class extends HTMLElement {
  #editor = this.querySelector("fd-sql-editor");
  #result = this.querySelector("fd-sql-result");
  #drawers = this.querySelector("fd-sql-drawers");
  #warehouse = this.querySelector("[name=warehouse]");
  #saved = null;
  #afterSaving;

  connectedCallback() {
    this.#restore();
    this.onclick = ({ target }) => this.#click(target.closest("button")?.dataset ?? {}).catch((error) => toast(error.message));
    for (const type of ["input", "drawn"]) this.addEventListener(type, () => this.#changed());
    document.addEventListener("selectionchange", () => this.#label());
    addEventListener("keydown", (event) => this.#key(event));
    this.querySelector("#save")?.addEventListener("submit", (event) => this.#save(event));
  }

  async run() {
    const { sql, line } = this.#editor.chosen;
    if (this.#result.isRunning) return toast("A query is running. Wait for it, or cancel it.");
    if (!sql.trim()) return this.#editor.field.focus();
    this.#editor.settle();
    const error = await this.#result.run({ sql, warehouse: this.#warehouse.value });
    // The engine counts lines within a statement, so with several the place is not known.
    const faulty = !/;\s*\S/.test(sql) && error?.message.match(/^LINE (\d+):/m);
    if (faulty) this.#editor.markLine(line - 1 + Number(faulty[1]));
    const mayHaveWritten = !error && !this.#result.querySelector("[data-format]");
    if (mayHaveWritten) forgetNames();
    this.#drawers.refresh(...(mayHaveWritten ? ["tables"] : []));
  }

  startAnew() {
    this.#open("");
  }

  askName() {
    if (!this.#editor.value.trim()) return toast("Write a query first.");
    this.#ask("save", { name: this.#saved?.name ?? "" });
  }

  askToPublish() {
    if (!this.#saved || this.#isEdited()) return this.#ask("save", { name: this.#saved?.name ?? "" }, () => this.askToPublish());
    const { name } = this.#saved, product = name.toLowerCase().replace(/[^a-z0-9]+/g, "_").replace(/^[\d_]+|_$/g, "");
    this.#ask("publish", { query: name, title: name, product: product.slice(0, 63) });
  }

  async #click({ does, table, column, past, saved, deletes }) {
    if (does) await this[does]();
    if (table) this.#editor.value.trim() ? this.#editor.insertName(table) : this.#editor.replace(`SELECT *\nFROM ${table}\nLIMIT 100`);
    if (column) this.#editor.insertName(column);
    if (past) this.#open(past.trim());
    if (saved) {
      const found = await (await request(savedUrl(saved))).json();
      this.#open(found.sql, found);
    }
    if (deletes && confirm(`Delete “${deletes}”?`)) {
      await request(savedUrl(deletes), { method: "DELETE" });
      this.#setSaved(this.#saved?.name === deletes ? null : this.#saved);
    }
  }

  #key(event) {
    if (!(event.ctrlKey || event.metaKey) || this.querySelector("dialog[open]")) return;
    const button = this.querySelector(`[data-does=${{ Enter: "run", s: "askName" }[event.key]}]`);
    if (button) event.preventDefault();
    button?.click();
  }

  /** Undo brings back the text that was there. */
  #open(sql, saved = null) {
    this.#editor.replace(sql);
    // A textarea keeps no carriage returns.
    this.#saved = saved && { ...saved, sql: this.#editor.value };
    this.#result.clear(saved?.chart ?? null);
    this.#changed();
  }

  #ask(id, values, then) {
    const dialog = this.querySelector(`#${id}`);
    for (const [name, value] of Object.entries(values)) dialog.querySelector(`[name=${name}]`).value = value;
    dialog.querySelector("[role=alert]")?.remove();
    this.#afterSaving = then;
    dialog.showModal();
  }

  async #save(event) {
    event.preventDefault();
    const form = event.target, name = form.elements.name.value.trim();
    form.querySelector("[role=alert]")?.remove();
    try {
      if (!form.elements.charted.checked) this.#result.chart = null;
      const json = { name, sql: this.#editor.value, chart: this.#result.chart, replace: name === this.#saved?.name };
      this.#setSaved(await (await request("/sql/saved", { json })).json());
    } catch (error) {
      return form.append(errorNote(error.message));
    }
    form.closest("dialog").close();
    form.reset();
    this.#afterSaving && this.#saved.chart ? this.#afterSaving() : toast("Saved.");
  }

  #setSaved(saved) {
    this.#saved = saved;
    this.#changed();
    this.#drawers.refresh();
  }

  #isEdited() {
    return this.#saved.sql !== this.#editor.value || JSON.stringify(this.#saved.chart) !== JSON.stringify(this.#result.chart);
  }

  #restore() {
    const { sql = "", saved = null, chart = null, warehouse } = readDraft(this.dataset.draftKey);
    // Someone may have begun to type before this script came.
    this.#editor.value ||= sql;
    this.#saved = saved;
    this.#result.clear(chart);
    if ([...this.#warehouse.options].some(({ value }) => value === warehouse)) this.#warehouse.value = warehouse;
    if (this.dataset.given) {
      this.#open(this.dataset.given);
      history.replaceState(null, "", location.pathname);
    }
    this.#changed();
  }

  #changed() {
    const saved = this.#saved, { chart } = this.#result;
    this.querySelector("h1").textContent = saved?.name ?? "New query";
    this.querySelector("[data-part=edited]").hidden = !saved || !this.#isEdited();
    for (const each of this.querySelectorAll("[data-does=askToPublish], label:has([name=charted])")) each.hidden = !chart;
    writeDraft(this.dataset.draftKey, { sql: this.#editor.value, saved, chart, warehouse: this.#warehouse.value });
  }

  #label() {
    this.querySelector("[data-does=run] span").textContent = this.#editor.chosen.isPart ? "Run selection" : "Run";
  }
});
