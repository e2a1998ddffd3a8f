// The statistics of a table's columns, or of a partition's.

import { get } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { quoteTable } from "../sql/quote.js";
import { listing } from "../widgets/listing.js";
import { failure, filterBox, matches, muted } from "../widgets/parts.js";

/**
 * @typedef {object} Figures
 * @property {string | null} low
 * @property {string | null} high
 * @property {number} nulls
 * @property {number | null} distinct
 * @property {number | null} average_length
 * @property {number | null} max_length
 * @property {number | null} trues
 * @property {number | null} falses
 */

/** @typedef {{name: string, type: string, figures: Figures | null, is_stale: boolean}} Entry */

/** @param {import("./table.js").Subject} subject */
export async function statisticsTab({ database, name, table, api, route }) {
  const list = listing(
    [
      ["Column", (/** @type {Entry} */ entry) => entry.name, "code"],
      ["Type", ({ type }) => type, "code type"],
      ["Least", ({ figures }) => figures?.low, "code number"],
      ["Greatest", ({ figures }) => figures?.high, "code number"],
      ["Nulls", ({ figures }) => count(figures?.nulls), "number"],
      ["Distinct, about", ({ figures }) => count(figures?.distinct), "number"],
      ["Mean length", ({ figures }) => figures?.average_length?.toFixed(1), "number"],
      ["Longest", ({ figures }) => count(figures?.max_length), "number"],
      ["", remarkOn, "wide muted"],
    ],
    (entry) => entry.name,
    "No columns",
  );
  const partition = route.parameters.get("partition");
  const scope = partition
    ? `Of ${partition}`
    : table.partition_keys.length
      ? "Over the partitions that have statistics"
      : "";
  /** @type {Entry[]} */
  const entries = [];
  const draw = () => list.show(entries.filter((entry) => matches(entry.name, search.value)));
  const [search, remark, problem] = [filterBox("Filter columns", "", () => void draw()), muted(scope), html("div")];
  const sql = `ANALYZE TABLE ${quoteTable(database, name)} COMPUTE STATISTICS FOR COLUMNS`;
  const analyze = html("a", { class: "button", href: link(["editor"], { sql }) }, "Analyze…");
  load().catch((error) => fill(problem, failure(error)));
  return [html("div", "bar", search, html("span", "grow"), remark, analyze), problem, list.element];

  async function load() {
    for (let offset = /** @type {number | null} */ (0); offset !== null && !route.signal.aborted;) {
      remark.textContent = `Reading column ${count(offset + 1)} of ${count(table.columns.length)}…`;
      /** @type {{columns: Entry[], next: number | null}} */
      const { columns, next } = await get([...api, "statistics"], { partition, offset });
      entries.push(...columns);
      offset = next;
      draw();
    }
    remark.textContent = scope;
  }
}

/** @param {Entry} entry */
function remarkOn({ figures, is_stale }) {
  if (!figures) return "Not analyzed";
  if (is_stale) return "The table has changed since";
  return figures.trues !== null && `${count(figures.trues)} true, ${count(figures.falses)} false`;
}
