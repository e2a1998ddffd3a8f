// What the word at the cursor may become. A half-typed statement does not parse, so this goes by the words round it.

import { columnsOf, databaseNames, tableNames } from "../lib/catalog.js";
import { quoteName } from "./quote.js";
import { statementAt, statementsOf } from "./tokens.js";
import { functions, keywords } from "./words.js";

/** @import { Token } from "./tokens.js" */
/** @typedef {{label: string, kind: string, text: string, detail?: string, docs?: string}} Suggestion */

const MOST = 50;
const BEFORE_TABLE = ["from", "join", "into", "table", "update", "using", "describe", "desc", "partitions", "view"];
const AFTER_TABLES = ["select", "where", "on", "group", "order", "having", "limit", "set", "lateral", "values"];
const BEFORE_DATABASE = ["use", "database", "schema"];
/** Offered before the rarer keywords. */
const USUAL = `select from where group order by having limit join left inner on as and or not null distinct case when
  then else end with union insert into overwrite table partition create describe show explain desc between like`.split(
  /\s+/,
);

/** @type {(token: Token | undefined) => string | undefined} */
const nameOf = (token) =>
  token?.kind === "word" || token?.kind === "quoted" ? token.text.replace(/^`|`$/g, "").toLowerCase() : undefined;

/**
 * @param {Token[]} all Of the whole text.
 * @param {number} cursor
 * @param {string} database The current one.
 * @returns {Promise<{start: number, suggestions: Suggestion[]}>} Each replaces the text from `start` to the cursor.
 */
export async function suggest(all, cursor, database) {
  const at = all.find(({ start, end }) => start < cursor && cursor <= end);
  if (at && ["string", "comment", "number", "quoted"].includes(at.kind)) return { start: cursor, suggestions: [] };
  const [start, typed] = at?.kind === "word" ? [at.start, at.text.slice(0, cursor - at.start)] : [cursor, ""];
  const tokens = statementAt(statementsOf(all), cursor)?.tokens ?? [];
  const candidates = await candidatesAfter(
    tokens.filter(({ end }) => end <= start),
    tokens,
    database,
    typed,
  );

  const prefix = typed.toLowerCase();
  const named = [...new Map(candidates.map((found) => [found.kind + found.label, found])).values()];
  const starting = named.filter(({ label }) => label.toLowerCase().startsWith(prefix));
  const holding = named.filter(
    ({ label, kind }) => kind !== "keyword" && label.indexOf(prefix) > 0 && prefix.length > 2,
  );
  return { start, suggestions: [...starting, ...holding].slice(0, MOST) };
}

/** @param {Token[]} before @param {Token[]} tokens @param {string} database @param {string} typed */
async function candidatesAfter(before, tokens, database, typed) {
  const previous = before.at(-1)?.text.toLowerCase() ?? "";
  const named = tablesIn(tokens, database);
  if (previous === ".") {
    const owner = nameOf(before.at(-2)) ?? "";
    const table = named.find(({ alias, name }) => owner === alias || owner === name);
    const found = table ? await columns(table) : [];
    return found.length > 0 ? found : names("table", tableNames(owner));
  }
  if (BEFORE_DATABASE.includes(previous)) return names("database", databaseNames());
  const tables = names("table", tableNames(database));
  if (startsTable(before, before.length)) return [...(await tables), ...(await names("database", databaseNames()))];

  /** @type {(word: string) => Suggestion} */
  const keyword = (word) => {
    const text = /[a-z]$/.test(typed) ? word : word.toUpperCase();
    return { label: text, kind: "keyword", text };
  };
  const calls = [...functions.values()].map(({ name, signature, docs }) => {
    return { label: name, kind: "function", text: `${name}(`, detail: signature?.slice(signature.indexOf("(")), docs };
  });
  const own = (await Promise.all(named.map(columns))).flat();
  return [...own, ...USUAL.map(keyword), ...calls, ...[...keywords].map(keyword), ...(await tables)];
}

/**
 * Whether the name of a table is due at a position.
 * @param {Token[]} tokens @param {number} position
 */
function startsTable(tokens, position) {
  const previous = tokens[position - 1]?.text.toLowerCase();
  // At the end of ORDER BY, DESC describes nothing.
  if (previous !== ",") return BEFORE_TABLE.includes(previous) && (previous !== "desc" || position === 1);
  for (let earlier = position - 1; earlier >= 0; earlier--) {
    const word = tokens[earlier].text.toLowerCase();
    if (word === "from" || word === "(" || AFTER_TABLES.includes(word)) return word === "from";
  }
  return false;
}

/** @param {Token[]} tokens @param {string} current */
function tablesIn(tokens, current) {
  return tokens.flatMap((token, position) => {
    const first = nameOf(token);
    if (!first || !startsTable(tokens, position)) return [];
    const isQualified = tokens[position + 1]?.text === ".";
    const [database, name] = isQualified ? [first, nameOf(tokens[position + 2])] : [current, first];
    const next = position + (isQualified ? 3 : 1);
    return name ? [{ database, name, alias: nameOf(tokens[nameOf(tokens[next]) === "as" ? next + 1 : next]) }] : [];
  });
}

/**
 * A failed look-up only means fewer suggestions.
 * @param {string} kind @param {Promise<string[]>} found
 * @returns {Promise<Suggestion[]>}
 */
async function names(kind, found) {
  return (await found.catch(() => [])).map((label) => ({ label, kind, text: quoteName(label) }));
}

/**
 * @param {{database: string, name: string}} table
 * @returns {Promise<Suggestion[]>}
 */
async function columns({ database, name }) {
  const ask = async () => ((await tableNames(database)).includes(name) ? columnsOf(database, name) : []);
  const found = await ask().catch(() => []);
  return found.map(({ name: label, type, comment }) => {
    return { label, kind: "column", text: quoteName(label), detail: type, docs: comment ?? undefined };
  });
}
