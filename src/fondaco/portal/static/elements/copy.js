// <fd-copy> holds a button that copies the text of the element before it.
import { toast } from "../requests.js";

customElements.define("fd-copy", class extends HTMLElement {
  connectedCallback() {
    this.onclick = async () => {
      const source = this.previousElementSibling;
      try {
        await navigator.clipboard.writeText(source.textContent);
        toast("Copied.");
      } catch {
        // Only pages on HTTPS or loopback have a clipboard.
        getSelection().selectAllChildren(source);
        toast("Selected. Copy it with your keyboard.");
      }
    };
  }
});
