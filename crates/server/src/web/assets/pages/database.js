// The list of databases, and one database's tables.

import { get } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { counted, tableKind } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { heading } from "../widgets/heading.js";
import { filtered, listing } from "../widgets/listing.js";
import { facts } from "../widgets/parts.js";

/** @typedef {{name: string, kind: string, comment: string | null}} Entry */

export async function databasesPage() {
  /** @type {string[]} */
  const names = await get(["databases"]);
  const list = listing(
    [["Database", (/** @type {string} */ name) => html("a", { class: "first", href: link(["tables", name]) }, name)]],
    String,
    "No databases",
  );
  return [heading([["Databases"]]), ...filtered("Filter databases", list, names, String)];
}

/** @param {string} database */
export async function databasePage(database) {
  /** @type {{comment: string | null, owner: string | null, location: string, tables: Entry[]}} */
  const { comment, owner, location, tables } = await get(["databases", database]);
  const list = listing(
    [
      [
        "Name",
        (/** @type {Entry} */ { name }) => html("a", { class: "first", href: link(["tables", database, name]) }, name),
      ],
      ["Kind", ({ kind }) => tableKind(kind), "muted"],
      ["Comment", (table) => table.comment, "wide"],
    ],
    ({ name }) => name,
    "No tables",
  );
  return [
    heading([["Databases", ["tables"]], [database]], comment),
    facts([
      ["Holds", counted(tables.length, "table")],
      ["Owner", owner],
      ["Location", location],
    ]),
    ...filtered("Filter by name or comment", list, tables, (table) => `${table.name} ${table.comment ?? ""}`),
  ];
}
