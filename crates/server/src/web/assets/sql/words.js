// The keywords and functions that the server knows.

import { get } from "../lib/api.js";

/** @import { Words } from "../lib/types.js" */

/**
 * In lower case.
 * @type {Set<string>}
 */
export const keywords = new Set();

/** @type {Map<string, Words["functions"][number]>} */
export const functions = new Map();

export async function loadWords() {
  /** @type {Words} */
  const words = await get(["words"]);
  for (const keyword of words.keywords) keywords.add(keyword.toLowerCase());
  for (const found of words.functions) if (/^\w/.test(found.name)) functions.set(found.name, found);
}
