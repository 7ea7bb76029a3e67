// <fd-sql-chart> has the server draw the grid's own rows, so no choice here runs the query again.
import { errorNote, request } from "../requests.js";
import { make, tell } from "../sql/dom.js";

const MOST_SERIES = 8;

customElements.define("fd-sql-chart", class extends HTMLElement {
  #form = this.querySelector("form");
  #boxes = [...this.querySelectorAll("[name=y]")];
  #table;
  #drawing;
  // The order of a saved chart's values, which gives them their colours.
  #order = [];

  /** It starts with the `wanted` settings if they fit the table, or else with a guess. */
  show(table, wanted) {
    if (!this.#table) {
      this.#table = table;
      const names = this.#headings().map((each) => each.dataset.name), numbers = this.#boxes.map((each) => each.value);
      const fits = wanted && [wanted.x, wanted.series ?? wanted.x].every((each) => names.includes(each)) && wanted.y.every((each) => numbers.includes(each));
      const { kind, x, y, series } = fits ? wanted : this.#guess(), { elements } = this.#form;
      [elements.kind.value, elements.x.value, elements.series.value] = [kind, x, series ?? ""];
      this.#boxes.forEach((box) => (box.checked = y.includes(box.value)));
      this.#order = fits ? wanted.y : [];
      this.#form.onchange = () => this.#draw();
    }
    this.#draw();
  }

  #headings() {
    return [...this.#table.querySelectorAll("th")];
  }

  #guess() {
    const headings = this.#headings(), along = headings.find((each) => !each.matches(".numeric")) ?? headings[0];
    const x = along.dataset.name, isTime = /^(date|time)/.test(along.querySelector("small").textContent);
    return { kind: isTime ? "line" : "bar", x, y: [this.#boxes.find((each) => each.value !== x)?.value ?? x] };
  }

  async #draw() {
    const form = new FormData(this.#form), place = this.querySelector(".drawing");
    const y = [...new Set([...this.#order.filter((each) => form.getAll("y").includes(each)), ...form.getAll("y")])];
    const chart = { kind: form.get("kind"), x: form.get("x"), y, series: form.get("series") || null };
    this.#drawing?.abort();
    if (!y.length || y.length > (chart.series ? 1 : MOST_SERIES)) {
      const hint = chart.series ? "Choose one column of values to split." : `Choose from 1 to ${MOST_SERIES} columns of values.`;
      return place.replaceChildren(make("p", { className: "hint" }, hint));
    }
    tell(this, "drawn", chart);
    const { signal } = (this.#drawing = new AbortController());
    try {
      place.innerHTML = await (await request("/sql/chart", { json: { chart, rows: this.#rows(chart) }, signal })).text();
    } catch (error) {
      if (!signal.aborted) place.replaceChildren(errorNote(error.message));
    }
  }

  #rows({ x, y, series }) {
    const places = new Map(this.#headings().reverse().map((each) => [each.dataset.name, each.cellIndex]));
    const wanted = [x, ...y, ...(series ? [series] : [])].map((name) => places.get(name));
    return Array.from(this.#table.tBodies[0].rows, ({ cells }) => wanted.map((at) => (cells[at].matches(".null") ? null : cells[at].textContent)));
  }
});
