// The list of suggestions under the caret. Enter stays a new line until an arrow key has chosen one.
import { make } from "./dom.js";
import { suggest } from "./suggestions.js";

export class Completion {
  #asking = 0;
  #found = { options: [] };
  #chosen = 0;
  #wasMoved = false;

  constructor(editor, list) {
    Object.assign(this, { editor, list });
    // The text keeps the focus.
    list.onmousedown = (event) => event.preventDefault();
    list.onclick = ({ target }) => this.#take([...list.children].indexOf(target.closest("li")));
  }

  async open(isAsked) {
    const { field, tokens, words } = this.editor, asking = ++this.#asking;
    // Until the answer comes, the options are those of an earlier text.
    this.#found = { options: [] };
    const found = await suggest(tokens, field.selectionStart, words, isAsked);
    if (asking !== this.#asking) return;
    if (!found.options.length) return this.close();
    [this.#found, this.#wasMoved] = [found, false];
    this.list.replaceChildren(...found.options.map(({ text, hint }, at) =>
      make("li", { id: `suggestion-${at}`, role: "option" }, make("span", { className: "clip" }, text.replace(/\($/, "()")), make("small", { className: "clip" }, hint))));
    const { x, y } = this.editor.placeOf(found.start);
    this.list.style.setProperty("--x", `${x}px`);
    this.list.style.top = `${y}px`;
    this.list.hidden = false;
    this.#choose(0);
  }

  close() {
    this.#asking++;
    this.#found = { options: [] };
    this.list.hidden = true;
    this.editor.field.removeAttribute("aria-activedescendant");
  }

  /** Whether the key was the list's. */
  handles({ key, shiftKey }) {
    const count = this.#found.options.length, step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (count && step && !shiftKey) {
      this.#wasMoved = true;
      this.#choose((this.#chosen + step + count) % count);
      return true;
    }
    if (count && !shiftKey && (key === "Tab" || (key === "Enter" && this.#wasMoved))) {
      this.#take(this.#chosen);
      return true;
    }
    if (/^(Escape|Arrow|Home|End|Page)/.test(key)) this.close();
    return false;
  }

  #choose(chosen) {
    this.#chosen = chosen;
    [...this.list.children].forEach((each, at) => (each.ariaSelected = at === chosen));
    this.editor.field.setAttribute("aria-activedescendant", `suggestion-${chosen}`);
  }

  #take(at) {
    const { start, options } = this.#found;
    if (!options[at]) return;
    this.editor.field.selectionStart = start;
    this.editor.type(options[at].text);
  }
}
