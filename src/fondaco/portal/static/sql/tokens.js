// SQL text as tokens. It never fails: what is unclosed runs to the end.

const TOKEN = new RegExp([
  /(?<space>\s+)/,
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/,
  /(?<string>[eE]'(?:[^'\\]|\\[^]|'')*'?|'(?:[^']|'')*'?|\$(?<tag>[a-zA-Z_]*)\$[^]*?(?:\$\k<tag>\$|$))/,
  /(?<quoted>"(?:[^"]|"")*"?)/,
  /(?<word>[\p{L}_][\p{L}\p{N}_$]*)/u,
  /(?<number>\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?)/,
  /(?<sign>[^])/,
].map((each) => each.source).join("|"), "gu");
const KINDS = ["space", "word", "sign", "number", "string", "comment", "quoted"];

/** `name` is a word's or a quoted name's, in lower case, and otherwise the text. */
export function tokenize(sql) {
  return Array.from(sql.matchAll(TOKEN), ({ 0: text, index: start, groups }) => {
    const kind = KINDS.find((each) => groups[each]);
    const name = (kind === "quoted" ? text.slice(1, -1).replaceAll('""', '"') : text).toLowerCase();
    return { kind, text, name, start, end: start + text.length };
  });
}

export const isName = (token) => token?.kind === "word" || token?.kind === "quoted";

/** Each line as pairs of a class and its text. */
export function colouredLines(tokens, keywords) {
  const lines = [[]];
  tokens.forEach(({ kind, text, name }, at) => {
    const isKeyword = kind === "word" && keywords.has(name) && tokens[at - 1]?.text !== ".";
    const isCall = kind === "word" && tokens[at + 1]?.text === "(";
    const colour = isKeyword ? "keyword" : isCall ? "call" : ["string", "number", "comment"].includes(kind) ? kind : "";
    text.split("\n").forEach((piece, breaks) => {
      if (breaks) lines.push([]);
      lines.at(-1).push([colour, piece]);
    });
  });
  return lines;
}
