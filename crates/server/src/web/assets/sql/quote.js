// Writing names and values into HiveQL.

import { keywords } from "./words.js";

/** @type {(name: string) => string} */
export const quoteName = (name) =>
  /^[a-z]\w*$/i.test(name) && !keywords.has(name.toLowerCase()) ? name : `\`${name.replaceAll("`", "``")}\``;

/** @type {(database: string, table: string) => string} */
export const quoteTable = (database, table) => `${quoteName(database)}.${quoteName(table)}`;

/**
 * A `$` is escaped too, or the server would look for a variable.
 * @param {string} text
 */
export function quoteText(text) {
  /** @type {(character: string) => string} */
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `'${text.replace(/[\\']/g, "\\$&").replace(/[$\p{Cc}]/gu, escape)}'`;
}
