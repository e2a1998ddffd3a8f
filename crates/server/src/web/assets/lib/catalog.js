// The names in the catalog, remembered for a short while so that typing does not ask for them at each key.

import { get } from "./api.js";

const KEPT_MILLISECONDS = 30_000;

/** @type {Map<string, {answer: Promise<any>, time: number}>} */
const kept = new Map();

/** Sends `change` when the names may be others. */
export const catalogEvents = new EventTarget();

/** @param {string[]} parts */
function ask(...parts) {
  const key = JSON.stringify(parts);
  const known = kept.get(key);
  if (known && Date.now() - known.time < KEPT_MILLISECONDS) return known.answer;
  const answer = get(["databases", ...parts]);
  kept.set(key, { answer, time: Date.now() });
  return answer;
}

/** @type {() => Promise<string[]>} */
export const databaseNames = () => ask();

/** @type {(database: string) => Promise<string[]>} */
export const tableNames = (database) => ask(database, "tables");

/**
 * The data columns, then the partition keys.
 * @param {string} database @param {string} name
 */
export async function columnsOf(database, name) {
  /** @type {import("./types.js").Table} */
  const table = await ask(database, "tables", name);
  return [...table.columns, ...table.partition_keys];
}

export function forgetCatalog() {
  kept.clear();
  catalogEvents.dispatchEvent(new Event("change"));
}
