// Talking to the server, and showing what went wrong.

export class Problem extends Error {
  constructor({ detail, code, status }) {
    super(detail);
    Object.assign(this, { code, status });
  }
}

/** `fetch` with the CSRF token. `json` is sent as the body. A refusal throws a Problem. */
export async function request(url, { json, headers, ...options } = {}) {
  headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content || "none", ...headers };
  if (json !== undefined) {
    options = { method: "POST", body: JSON.stringify(json), ...options };
    headers["Content-Type"] = "application/json";
  }
  let response;
  try {
    response = await fetch(url, { ...options, headers });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Problem({ detail: "The server cannot be reached. Check that it runs, and try again." });
  }
  if (response.ok) return response;
  const { status } = response;
  throw new Problem(await response.json().catch(() => ({ status, detail: `The server answered ${status}. Try again.` })));
}

export function errorNote(message) {
  return Object.assign(document.createElement("p"), { className: "note bad", role: "alert", textContent: message });
}

let fading;

export function toast(message) {
  const place = document.querySelector(".toast");
  place.textContent = message;
  clearTimeout(fading);
  fading = setTimeout(() => (place.textContent = ""), 3000 + message.length * 50);
}
