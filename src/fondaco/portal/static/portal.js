// What every page needs. An element named fd-NAME brings its own module, elements/NAME.js.
import { change, submit } from "./forms.js";
import { toast } from "./requests.js";

function loadElements() {
  for (const { localName } of document.querySelectorAll(":not(:defined)")) {
    if (localName.startsWith("fd-")) import(`./elements/${localName.slice(3)}.js`);
  }
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  document.cookie = `fondaco_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

function click({ target }) {
  const menu = document.querySelector(".account[open]");
  if (menu && !menu.contains(target)) menu.open = false;
  const button = target.closest("button");
  if (button?.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if (button?.matches("[data-closes]")) button.closest("dialog").close();
  if (button?.matches("[data-switches-theme]")) switchTheme();
}

function keydown(event) {
  if (event.key === "Escape") document.querySelector(".account[open]")?.removeAttribute("open");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  (document.querySelector("main [type=search]") ?? document.querySelector("[type=search]"))?.focus();
}

for (const listener of [submit, change, click, keydown]) addEventListener(listener.name, listener);
// A page that the Back button restores would still look busy.
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));
new MutationObserver(loadElements).observe(document.body, { childList: true, subtree: true });
loadElements();

const { notice } = document.querySelector(".toast").dataset;
if (notice) toast(notice);
// On a phone these scroll sideways.
for (const current of document.querySelectorAll(":is(.rail nav, .tabs) > [aria-current]")) {
  current.parentElement.scrollLeft = current.offsetLeft - 80;
}
