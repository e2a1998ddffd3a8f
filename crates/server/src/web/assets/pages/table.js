// One table: its columns and its details here, and the other tabs in their own files.

import { get } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { bytes, count, moment, tableKind } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { sqlBlock } from "../sql/highlight.js";
import { quoteTable } from "../sql/quote.js";
import { heading } from "../widgets/heading.js";
import { filtered, listing } from "../widgets/listing.js";
import { empty, facts, later } from "../widgets/parts.js";
import { partitionsTab } from "./partitions.js";
import { sampleTab } from "./sample.js";
import { statisticsTab } from "./statistics.js";

/** @import { Route } from "../lib/routes.js" */
/** @import { Column, Size, Table } from "../lib/types.js" */

/**
 * @typedef {object} Subject
 * @property {string} database
 * @property {string} name
 * @property {Table} table
 * @property {string[]} api The path that the server has it under.
 * @property {string[]} path That of its page.
 * @property {Route} route
 */

/** @type {Record<string, (subject: Subject) => Promise<HTMLElement[]>>} */
const TABS = {
  columns: columnsTab,
  sample: sampleTab,
  partitions: partitionsTab,
  statistics: statisticsTab,
  details: detailsTab,
};

/** Summing many partitions takes a moment, so it is not done again for each tab. */
let totals = {
  key: "",
  time: 0,
  answer: Promise.resolve(/** @type {{partitions?: number, size: Size} | null} */ (null)),
};

/** @param {Route} route */
export async function tablePage(route) {
  const [, database, name, wanted] = route.parts;
  const [api, path] = [
    ["databases", database, "tables", name],
    ["tables", database, name],
  ];
  /** @type {Table} */
  const table = await get(api);
  const isView = table.kind === "VIRTUAL_VIEW";
  const names = Object.keys(TABS).filter(
    (tab) => (tab !== "partitions" || table.partition_keys.length) && (tab !== "statistics" || !isView),
  );
  const current = names.includes(wanted) ? wanted : "columns";
  const tabs = names.map((tab) =>
    html("a", { href: link([...path, tab]), "aria-current": tab === current && "page" }, tab),
  );
  const sql = `SELECT *\nFROM ${quoteTable(database, name)}\nLIMIT 100`;

  const summary = html("div");
  /** @type {(sums: Awaited<typeof totals.answer>) => void} */
  const summarize = (sums) =>
    fill(
      summary,
      facts([
        ["Kind", tableKind(table.kind)],
        [
          "Format",
          /(\w+?)(Container)?(Input)?Format$/
            .exec(table.storage?.input_format ?? "")?.[1]
            .replace("Mapred", "")
            .toLowerCase(),
        ],
        ["Columns", count(table.columns.length + table.partition_keys.length)],
        ["Partitions", count(sums?.partitions)],
        ["Rows", count(sums?.size.rows)],
        ["Files", count(sums?.size.files)],
        ["Size", bytes(sums?.size.bytes ?? null)],
      ]),
    );
  summarize(null);
  if (totals.key !== link(path) || !wanted || Date.now() - totals.time > 30_000) {
    totals = {
      key: link(path),
      time: Date.now(),
      answer: table.storage ? get([...api, "totals"]).catch(() => null) : Promise.resolve(null),
    };
  }
  totals.answer.then(summarize);

  return [
    heading(
      [[database, ["tables", database]], [name]],
      table.comment,
      html("a", { class: "button", href: link(["editor"], { sql }) }, "Query it"),
    ),
    summary,
    html("div", "bar tabbed", html("nav", "tabs named", tabs)),
    later(TABS[current]({ database, name, table, api, path, route })),
  ];
}

/** @param {Subject} subject */
async function columnsTab({ table }) {
  const all = [...table.columns, ...table.partition_keys].map((column, position) => ({ ...column, position }));
  const list = listing(
    [
      ["#", (/** @type {Column & {position: number}} */ { position }) => String(position + 1), "number muted"],
      ["Name", ({ name }) => name, "code"],
      ["Type", ({ type }) => html("span", { title: type }, type), "code type"],
      ["", ({ position }) => position >= table.columns.length && html("span", "tag", "partition key")],
      ["Comment", ({ comment }) => comment, "wide"],
    ],
    ({ name }) => name,
    "No columns",
  );
  return filtered("Filter columns", list, all, ({ name, type, comment }) => `${name} ${type} ${comment ?? ""}`);
}

/** @param {Subject} subject */
async function detailsTab({ table: { storage } }) {
  if (!storage) return [empty("These need SELECT on the whole table")];
  /** @type {(title: string, pairs: Parameters<typeof facts>[0]) => HTMLElement[]} */
  const section = (title, pairs) => (pairs.length ? [html("h2", {}, title), facts(pairs, "properties")] : []);
  return [
    html(
      "div",
      "scroll",
      section("Table", [
        ["Owner", storage.owner],
        ["Created", moment(storage.created)],
        ["Location", storage.location],
        ["Input format", storage.input_format],
        ["SerDe", storage.serde],
        ["Buckets", storage.buckets > 0 && `${storage.buckets}, by ${storage.bucket_columns.join(", ")}`],
      ]),
      storage.view_text ? [html("h2", {}, "Query"), sqlBlock(storage.view_text)] : [],
      section("Properties", storage.properties),
      section(
        "SerDe properties",
        storage.serde_properties.map(([key, value]) => [key, JSON.stringify(value).slice(1, -1)]),
      ),
    ),
  ];
}
