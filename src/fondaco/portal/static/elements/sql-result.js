// <fd-sql-result> runs a query and shows what came of it. To cancel is to close the connection, which stops the query.
import { request } from "../requests.js";
import { showTab } from "../sql/dom.js";

customElements.define("fd-sql-result", class extends HTMLElement {
  #output = this.querySelector(".output");
  #blank = [...this.#output.children];
  #running;
  #prefersChart = false;
  /** The settings that were last drawn, or that came with a saved query. */
  chart = null;

  connectedCallback() {
    this.onclick = ({ target }) => {
      const button = target.closest("button");
      if (button?.dataset.part === "cancel") this.#running?.abort();
      if (button?.role === "tab") this.#view(button);
      if (!button?.dataset.format) return;
      // Unlike a script's request, the form's own is streamed to disk.
      button.form.elements.format.value = button.dataset.format;
      button.form.submit();
    };
    this.addEventListener("drawn", ({ detail }) => (this.chart = detail));
  }

  get isRunning() {
    return Boolean(this.#running);
  }

  clear(chart) {
    [this.chart, this.#prefersChart] = [chart, Boolean(chart)];
    if (!this.isRunning) this.#output.replaceChildren(...this.#blank);
  }

  /** Returns the error, if there was one. */
  async run(json) {
    this.#running = new AbortController();
    this.#show("running", "Running");
    const started = Date.now(), clock = this.querySelector("[data-part=clock]");
    const ticking = setInterval(() => (clock.textContent = `${((Date.now() - started) / 1000).toFixed(1)} s`), 100);
    try {
      this.#output.innerHTML = await (await request("/sql/run", { json, signal: this.#running.signal })).text();
      this.querySelector("[role=status]").textContent = this.querySelector("[data-part=summary]").textContent;
      const tab = this.querySelector("[aria-controls=chart]");
      if (this.#prefersChart && this.querySelector("fd-sql-chart")) await this.#view(tab);
    } catch (error) {
      if (error.name === "AbortError") return this.#show("cancelled", "Cancelled");
      this.#show("failed", "");
      this.querySelector("pre").textContent = error.message;
      return error;
    } finally {
      clearInterval(ticking);
      this.#running = null;
    }
  }

  async #view(tab) {
    showTab(tab);
    const drawing = this.querySelector("fd-sql-chart");
    this.#prefersChart = tab.getAttribute("aria-controls") === "chart";
    if (!drawing || !this.#prefersChart) return;
    await customElements.whenDefined("fd-sql-chart");
    drawing.show(this.querySelector("table"), this.chart);
  }

  #show(state, status) {
    this.#output.replaceChildren(this.querySelector(`template[data-state=${state}]`).content.cloneNode(true));
    this.querySelector("[role=status]").textContent = status;
  }
});
