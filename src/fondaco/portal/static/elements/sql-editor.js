// <fd-sql-editor> is a textarea with clear text, over a coloured copy. So selection, undo and Tab are the browser's own.
import { Completion } from "../sql/completion.js";
import { make } from "../sql/dom.js";
import { colouredLines, tokenize } from "../sql/tokens.js";

// Past this, colouring would slow typing down.
const LONGEST_COLOURED = 60_000;

customElements.define("fd-sql-editor", class extends HTMLElement {
  field = this.querySelector("textarea");
  words = { keywords: new Set(this.dataset.keywords.split(" ")), functions: this.dataset.functions.split(" ") };
  tokens = [];
  #lines = this.querySelector(".layer > div");
  #completion = new Completion(this, this.querySelector("[role=listbox]"));
  #isTypingItself = false;

  connectedCallback() {
    this.field.oninput = ({ inputType }) => {
      this.#colour();
      const goesOn = inputType === "insertText" || (inputType === "deleteContentBackward" && !this.#completion.list.hidden);
      goesOn && !this.#isTypingItself ? this.#completion.open(false) : this.#completion.close();
    };
    this.field.onscroll = () => this.#follow();
    this.field.onblur = this.field.onclick = () => this.#completion.close();
    this.field.onkeydown = (event) => this.#key(event);
    this.#colour();
  }

  get value() {
    return this.field.value;
  }

  /** It cannot be undone. */
  set value(text) {
    this.field.value = text;
    this.#colour();
  }

  /** The selection, or else all, and the line on which that starts. */
  get chosen() {
    const { selectionStart: start, selectionEnd: end, value } = this.field, part = value.slice(start, end);
    return part.trim() ? { sql: part, line: value.slice(0, start).split("\n").length, isPart: true } : { sql: value, line: 1 };
  }

  /** In place of the selection. Only `execCommand` makes a step that can be undone. */
  type(text) {
    this.field.focus();
    this.#isTypingItself = true;
    document.execCommand(text ? "insertText" : "delete", false, text);
    this.#isTypingItself = false;
  }

  replace(text) {
    this.field.select();
    this.type(text);
  }

  insertName(name) {
    const before = this.value[this.field.selectionStart - 1] ?? " ";
    this.type(/[\s.(]/.test(before) ? name : ` ${name}`);
  }

  markLine(number) {
    this.#lines.children[number - 1]?.classList.add("faulty");
  }

  settle() {
    this.#completion.close();
    this.querySelector(".faulty")?.classList.remove("faulty");
  }

  /** The point under a character, from this element's corner. */
  placeOf(offset) {
    const before = this.value.slice(0, offset).split("\n"), line = this.#lines.children[before.length - 1];
    const probe = make("span", { className: "probe" }, before.at(-1));
    line.prepend(probe);
    const own = this.getBoundingClientRect();
    const place = { x: probe.getBoundingClientRect().right - own.left, y: Math.min(line.getBoundingClientRect().bottom, own.bottom) - own.top };
    probe.remove();
    return place;
  }

  #key(event) {
    if (event.isComposing || event.altKey || event.metaKey) return;
    if (event.ctrlKey) {
      if (event.code !== "Space") return;
      this.#completion.open(true);
    } else if (!this.#completion.handles(event)) {
      if (event.key !== "Enter") return;
      const line = this.value.slice(0, this.field.selectionStart).split("\n").at(-1);
      if (!/^[ \t]/.test(line)) return;
      this.type(`\n${line.match(/^[ \t]*/)[0]}`);
    }
    event.preventDefault();
  }

  #colour() {
    const isPlain = this.value.length > LONGEST_COLOURED;
    this.classList.toggle("uncoloured", isPlain);
    this.tokens = isPlain ? [] : tokenize(this.value);
    const lines = colouredLines(this.tokens, this.words.keywords), shown = [...this.#lines.children];
    lines.forEach((pieces, at) => {
      const key = JSON.stringify(pieces);
      if (shown[at]?.key === key) return;
      const line = make("div", { key }, ...pieces.map(([className, text]) => (className ? make("span", { className }, text) : text)));
      shown[at] ? shown[at].replaceWith(line) : this.#lines.append(line);
    });
    shown.slice(lines.length).forEach((each) => each.remove());
    this.#follow();
  }

  #follow() {
    this.#lines.style.setProperty("--left", `${this.field.scrollLeft}px`);
    this.#lines.style.setProperty("--top", `${this.field.scrollTop}px`);
  }
});
