// <fd-upload action> sends a dropped or chosen file as a request's body. Unlike fetch, XMLHttpRequest tells its progress.
import { errorNote } from "../requests.js";

const UNKNOWN = "The connection broke, so the file may or may not be stored. Loading it again here cannot store it twice.";
const CANCELLED = "Cancelled. If the file had all been sent, it may be stored. Loading it again here cannot store it twice.";

customElements.define("fd-upload", class extends HTMLElement {
  #file;
  #key;
  #sending;
  #listening;

  connectedCallback() {
    this.form = this.querySelector("form");
    this.progress = this.querySelector("[data-progress]");
    this.outcome = this.querySelector("[data-outcome]");
    const picker = this.querySelector("[type=file]");
    picker.onchange = () => {
      this.#choose([...picker.files]);
      picker.value = "";
    };
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#file && !this.#sending) this.#send();
    };
    this.querySelector("[data-cancels]").onclick = () => this.#sending?.abort();
    this.#listen();
  }

  disconnectedCallback() {
    this.#listening.abort();
  }

  /** On the whole window, since a file that misses the target would otherwise replace the page. */
  #listen() {
    const { signal } = (this.#listening = new AbortController());
    for (const type of ["dragover", "dragleave", "drop"]) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        this.toggleAttribute("data-dragging", type === "dragover");
        if (type === "drop") this.#choose([...event.dataTransfer.files]);
      }, { signal });
    }
    addEventListener("beforeunload", (event) => this.#sending && event.preventDefault(), { signal });
  }

  #choose(files) {
    if (!files.length) return;
    if (this.#sending || files.length > 1) return this.outcome.replaceChildren(errorNote("Load one file at a time."));
    [this.#file] = files;
    this.#key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#send();
  }

  #send() {
    const sending = (this.#sending = new XMLHttpRequest());
    sending.open("POST", `${this.getAttribute("action")}?${this.#options()}`);
    sending.setRequestHeader("X-CSRF-Token", document.querySelector("meta[name=csrf-token]").content);
    sending.setRequestHeader("Idempotency-Key", this.#key);
    sending.setRequestHeader("Content-Type", "application/octet-stream");
    sending.upload.onprogress = ({ loaded, total }) => this.#tell("Sending", total ? loaded / total : 0);
    sending.upload.onload = () => this.#tell("Reading");
    sending.onabort = () => this.#fail(CANCELLED);
    sending.onerror = () => this.#fail(UNKNOWN);
    sending.onload = () => (sending.status === 200 ? this.#succeed(sending.responseText) : this.#fail(detailOf(sending)));
    sending.onloadend = () => {
      this.#sending = null;
      this.progress.hidden = true;
      this.form.querySelector("button").hidden = !this.#file;
    };
    this.outcome.replaceChildren();
    this.#tell("Sending", 0);
    sending.send(this.#file);
  }

  /** A field of several lines gives a value for each. */
  #options() {
    const given = [...new FormData(this.form)].flatMap(([name, text]) => text.split(/\r?\n/).filter(Boolean).map((line) => [name, line]));
    return new URLSearchParams([["name", this.#file.name], ...given]);
  }

  #tell(step, share) {
    const bar = this.progress.querySelector("progress");
    this.progress.hidden = false;
    this.progress.firstElementChild.textContent = `${step} ${this.#file.name}…`;
    if (share === undefined) bar.removeAttribute("value");
    else bar.value = share;
  }

  #succeed(receipt) {
    this.outcome.innerHTML = receipt;
    this.#file = null;
    // They were for this file. The next one must not lose a line to them.
    this.form.reset();
    this.querySelector("details").open = false;
  }

  /** The server names an option as the command line does, and here it has a label. */
  #fail(message) {
    const labelled = message.replace(/(?<= )--(?:no-)?([a-z-]+)/g, (flag, name) => {
      const label = this.form.elements.namedItem(name.replaceAll("-", "_"))?.labels[0].textContent;
      return label ? `“${label.split(":")[0]}”` : flag;
    });
    this.outcome.replaceChildren(errorNote(labelled));
    this.querySelector("details").open = true;
  }
});

function detailOf({ responseText, status }) {
  try {
    return JSON.parse(responseText).detail;
  } catch {
    return `The server answered ${status}. Try again.`;
  }
}
