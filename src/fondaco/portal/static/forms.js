// Forms post without leaving the page, so that a refusal appears beside what was typed.
import { errorNote, request } from "./requests.js";

export async function submit(event) {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  // Its element has yet to say what Enter means there.
  if (form.closest(":not(:defined)")) return;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.querySelector(":scope > [role=alert]")?.remove();
  form.ariaBusy = "true";
  try {
    await follow(await request(action, { method: "POST", body }));
  } catch (error) {
    form.append(errorNote(error.message));
    form.lastElementChild.scrollIntoView({ block: "nearest" });
    form.ariaBusy = null;
  }
}

async function follow(response) {
  const target = response.headers.get("Location");
  if (!target) return showPage(await response.text());
  const [path, fragment] = new URL(target, location).href.split("#");
  if (path !== location.href.split("#")[0]) return location.assign(target);
  if (fragment) location.hash = fragment;
  // Unlike a new visit, this keeps the scroll position.
  location.reload();
}

/** For an answer that must not be asked for again, such as a new token. */
function showPage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.querySelector("main").focus();
  scrollTo(0, 0);
}

/** A form marked `data-live` applies each choice at once. */
export function change({ target }) {
  if (target.form?.matches("[data-live]") && target.matches("select, [type=checkbox], [type=radio], [type=date]")) {
    target.form.requestSubmit();
  }
}
