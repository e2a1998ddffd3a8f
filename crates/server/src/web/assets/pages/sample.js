// A few rows of a table. A partitioned table gives those of one partition, so that no other is listed.

import { get } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { link } from "../lib/routes.js";
import { Session } from "../lib/session.js";
import { highlight } from "../sql/highlight.js";
import { quoteName, quoteTable, quoteText } from "../sql/quote.js";
import { tokenize } from "../sql/tokens.js";
import { empty, faultBox, later } from "../widgets/parts.js";
import { rowsView } from "../widgets/rows.js";

/** @import { Subject } from "./table.js" */

const ROWS = 100;
const NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__";

/** @param {Subject} subject */
export async function sampleTab(subject) {
  const { database, name, table, route } = subject;
  const tests = (await chooseValues(subject)).map((value, position) => {
    const key = quoteName(table.partition_keys[position]?.name ?? "");
    return value === NULL_PARTITION ? `${key} IS NULL` : `${key} = ${quoteText(value)}`;
  });
  if (route.signal.aborted) return [];
  const sql = `SELECT * FROM ${quoteTable(database, name)}${tests.length ? ` WHERE ${tests.join(" AND ")}` : ""} LIMIT ${ROWS}`;
  // A session of its own waits for none of the editor's writes, and closing it stops a slow view.
  const session = new Session();
  route.signal.addEventListener("abort", () => session.close());
  const rows = session.run(sql).then((result) => {
    if (result.details.error) return faultBox(result.details.error);
    return result.columns.length ? rowsView(result) : empty("It was stopped");
  });
  const edit = html("a", { class: "button", href: link(["editor"], { sql }) }, "Edit");
  return [html("div", "bar", html("code", "grow", highlight(tokenize(sql))), edit), later(rows)];
}

/**
 * Those of the partition that the address names, or of the last that has rows.
 * @param {Subject} subject
 */
async function chooseValues({ table, api, route }) {
  const named = route.parameters.get("partition");
  if (table.partition_keys.length === 0 || !table.storage) return [];
  /** @type {(escape: string, code: string) => string} */
  const unescape = (_, code) => String.fromCharCode(parseInt(code, 16));
  if (named)
    return named.split("/").map((pair) => pair.slice(pair.indexOf("=") + 1).replace(/%([0-9a-f]{2})/gi, unescape));
  /** @type {import("../lib/types.js").PartitionPage} */
  const { partitions } = await get([...api, "partitions"]);
  const ordinary = partitions.filter(({ values }) => !values.includes(NULL_PARTITION));
  return (ordinary.find(({ size }) => size.rows ?? size.bytes) ?? partitions[0])?.values ?? [];
}
