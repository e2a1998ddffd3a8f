// Cuts HiveQL into tokens and statements. The text may be half typed, so nothing here can fail.

/** @typedef {{kind: string, text: string, start: number, end: number}} Token */
/** @typedef {{start: number, end: number, tokens: Token[]}} Statement Its tokens are without spaces and comments. */

/** @type {[string, RegExp][]} */
const SQL = [
  ["space", /\s+/y],
  ["comment", /--.*|\/\*[^]*?(?:\*\/|$)/y],
  ["string", /'(?:[^'\\]+|\\[^]?)*'?|"(?:[^"\\]+|\\[^]?)*"?/y],
  ["quoted", /`(?:[^`]+|``)*`?/y],
  ["variable", /\$\{[^}\s]*\}/y],
  ["number", /\d+(?:\.\d*)?(?:e[+-]?\d+)?(?:bd|[lsydf])?(?!\w)/iy],
  ["word", /[\p{L}\p{N}_]+/uy],
  ["symbol", /\\;|[^]/uy],
];

/**
 * The value in a command such as `SET` is plain text, where `/*` and a lone quote start nothing.
 * @type {[string, RegExp][]}
 */
const COMMAND = [
  ["comment", /--[^\n;]*/y],
  ["string", /'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"/y],
  ...SQL.filter(([kind]) => !["comment", "string", "quoted"].includes(kind)),
];
const COMMAND_START = /(?:set|reset|dfs|source|add|list|delete(?!\s+from\b))\b/iy;

/** @type {(token: Token) => boolean} */
const isBlank = ({ kind }) => kind === "space" || kind === "comment";

/** @param {string} text */
export function tokenize(text) {
  /** @type {Token[]} */
  const tokens = [];
  /** @type {(pattern: RegExp, start: number) => string | undefined} */
  const match = (pattern, start) => Object.assign(pattern, { lastIndex: start }).exec(text)?.[0];
  let [rules, isFirst] = [SQL, true];
  for (let start = 0; start < text.length;) {
    if (isFirst) rules = match(COMMAND_START, start) ? COMMAND : SQL;
    for (const [kind, pattern] of rules) {
      const found = match(pattern, start);
      if (!found) continue;
      const token = { kind, text: found, start, end: start + found.length };
      tokens.push(token);
      [start, isFirst] = [token.end, found === ";" || (isFirst && isBlank(token))];
      break;
    }
  }
  return tokens;
}

/** @param {Token[]} tokens */
export function statementsOf(tokens) {
  /** @type {Token[][]} */
  const groups = [[]];
  for (const token of tokens) {
    if (token.text === ";") groups.push([]);
    else if (!isBlank(token)) groups[groups.length - 1].push(token);
  }
  const filled = groups.filter((group) => group.length > 0);
  return filled.map((own) => ({ start: own[0].start, end: own[own.length - 1].end, tokens: own }));
}

/**
 * The statement that the cursor is in or follows, or the first.
 * @type {(statements: Statement[], cursor: number) => Statement | undefined}
 */
export const statementAt = (statements, cursor) => statements.findLast(({ start }) => start <= cursor) ?? statements[0];
