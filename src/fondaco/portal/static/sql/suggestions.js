// What could be typed at the caret.
import { request } from "../requests.js";
import { isName } from "./tokens.js";

const BEFORE_TABLE = new Set(["from", "join", "into", "update", "table", "describe", "summarize", "using", "truncate"]);
const CLAUSES = new Set(["select", "from", "where", "group", "order", "having", "qualify", "set", "window", "values"]);
const MOST = 8, MOST_TABLES = 12, KEEP_MS = 30_000;
const known = new Map();

export const forgetNames = () => known.clear();

function lookUp(what, parameters) {
  const url = `/sql/suggestions/${what}?${new URLSearchParams(parameters)}`;
  if (!known.has(url)) {
    known.set(url, request(url).then((response) => response.json()).catch(() => []));
    setTimeout(() => known.delete(url), KEEP_MS);
  }
  return known.get(url);
}

function statementAround(tokens, caret) {
  const start = tokens.findLastIndex((each) => each.text === ";" && each.end <= caret) + 1;
  const end = tokens.findIndex((each) => each.text === ";" && each.start >= caret);
  return tokens.slice(start, end < 0 ? undefined : end).filter(({ kind }) => kind !== "space" && kind !== "comment");
}

/** Whether a table's name belongs at this place. */
function takesTable(tokens, at) {
  if (tokens[at - 1]?.text !== ",") return tokens[at - 1]?.kind === "word" && BEFORE_TABLE.has(tokens[at - 1].name);
  let depth = 0;
  for (const { name, kind } of tokens.slice(0, at).reverse()) {
    depth += { ")": 1, "(": -1 }[kind === "sign" && name] ?? 0;
    if (depth < 0) return false;
    if (!depth && kind === "word" && CLAUSES.has(name)) return name === "from";
  }
  return false;
}

/** Each table that the statement names, with what it calls it. */
function tablesIn(tokens, keywords) {
  return tokens.flatMap((token, at) => {
    if (!isName(token) || !takesTable(tokens, at)) return [];
    const parts = [token.name];
    for (; tokens[at + 1]?.text === "." && isName(tokens[at + 2]); at += 2) parts.push(tokens[at + 2].name);
    const next = tokens[at + (tokens[at + 1]?.name === "as" ? 2 : 1)];
    const alias = next?.kind === "quoted" || (isName(next) && !keywords.has(next.name)) ? next : tokens[at];
    return [{ table: parts.join(".").slice(0, 200), alias }];
  }).slice(0, MOST_TABLES);
}

/** `options` would replace the text from `start` to the caret. Unless `isAsked`, something must have been begun. */
export async function suggest(all, caret, { keywords, functions }, isAsked) {
  const here = all.find(({ start, end }) => start < caret && caret <= end);
  const isBegun = here?.kind === "word" || here?.text === ".";
  if (["string", "comment", "quoted"].includes(here?.kind) || !(isBegun || isAsked)) return { options: [] };
  const tokens = statementAround(all, caret);
  const typed = here?.kind === "word" ? here.text.slice(0, caret - here.start) : "";
  const lower = typed.toLowerCase(), start = caret - typed.length;
  let first = tokens.findLastIndex((each) => each.end <= start) + 1;
  const path = [];
  for (; tokens[first - 1]?.text === "." && isName(tokens[first - 2]); first -= 2) path.unshift(tokens[first - 2].name);

  if (takesTable(tokens, first)) {
    const q = [...path, lower].join(".").slice(0, 200);
    const options = (await lookUp("tables", { q })).filter(({ text }) => text !== q).slice(0, MOST);
    return { start: path.length ? tokens[first].start : start, options };
  }
  const tables = tablesIn(tokens, keywords).filter(({ alias }) => !path.length || alias.name === path.at(-1));
  const options = (await Promise.all(tables.map(({ table }) => lookUp("columns", { table })))).flat();
  if (!path.length) {
    const inCase = (word) => (typed && typed === lower ? word : word.toUpperCase());
    options.push(
      ...tables.map(({ alias }) => ({ text: alias.text, hint: "table" })),
      ...Array.from(keywords, (word) => ({ text: inCase(word), hint: "keyword" })).sort((a, b) => CLAUSES.has(b.text.toLowerCase()) - CLAUSES.has(a.text.toLowerCase())),
      ...functions.map((name) => ({ text: `${name}(`, hint: "function" })),
    );
  }
  const fitting = options.filter(({ text }) => text.toLowerCase().replace(/^"/, "").startsWith(lower));
  const isWhole = !isAsked && fitting.some(({ text }) => text.toLowerCase() === lower);
  return { start, options: isWhole ? [] : [...new Map(fitting.map((each) => [each.text, each])).values()].slice(0, MOST) };
}
