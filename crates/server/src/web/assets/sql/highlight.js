// Colours HiveQL.

import { html } from "../lib/dom.js";
import { tokenize } from "./tokens.js";
import { functions, keywords } from "./words.js";

/** @import { Token } from "./tokens.js" */

const COLOURED = ["comment", "string", "number", "variable"];
/** Keywords that are more often the names of columns. */
const NAMES = /^(year|quarter|month|week|day|hour|minute|second|user|key|value|status|level|source|path|url|time)$/;

/**
 * @param {Token[]} tokens
 * @returns {(HTMLElement | string)[]}
 */
export function highlight(tokens) {
  return tokens.map((token, position) => {
    const colour = colourOf(token, tokens[position - 1]?.text, tokens[position + 1]?.text);
    return colour ? html("span", `sql-${colour}`, token.text) : token.text;
  });
}

/** @type {(text: string) => HTMLElement} */
export const sqlBlock = (text) => html("pre", "sql-block", highlight(tokenize(text)));

/** @param {Token} token @param {string | undefined} before @param {string | undefined} after */
function colourOf({ kind, text }, before, after) {
  if (kind !== "word") return COLOURED.includes(kind) ? kind : null;
  const word = text.toLowerCase();
  if (before === "." || after === ".") return null;
  if (after === "(" && functions.has(word)) return "function";
  return keywords.has(word) && !NAMES.test(text) ? "keyword" : null;
}
