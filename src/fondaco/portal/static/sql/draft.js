// The editor's work, kept in this tab under a key that only the present sign-in has.

const PREFIX = "sql-draft:";

export function readDraft(key) {
  try {
    for (const other of Object.keys(sessionStorage)) {
      if (other.startsWith(PREFIX) && other !== PREFIX + key) sessionStorage.removeItem(other);
    }
    return JSON.parse(sessionStorage.getItem(PREFIX + key)) ?? {};
  } catch {
    return {};
  }
}

export function writeDraft(key, draft) {
  try {
    sessionStorage.setItem(PREFIX + key, JSON.stringify(draft));
  } catch {
    // The browser's storage is off or full, which should not stop the work.
  }
}
