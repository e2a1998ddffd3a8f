// A table's partitions, a page at a time.

import { get } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { bytes, count, moment } from "../lib/format.js";
import { link, remember } from "../lib/routes.js";
import { listing } from "../widgets/listing.js";
import { button, failure, filterBox, muted } from "../widgets/parts.js";

/** @import { Partition, PartitionPage } from "../lib/types.js" */

/** As many as the server gives. */
const PAGE = 200;
const TYPING_MILLISECONDS = 150;

/** @param {import("./table.js").Subject} subject */
export async function partitionsTab({ table, api, path, route }) {
  /** @type {(tab: string, partition: Partition, className?: string) => HTMLElement} */
  const open = (tab, { name }, className) =>
    html("a", { class: className, href: link([...path, tab], { partition: name }) }, tab);
  /** @type {Parameters<typeof listing<Partition>>[0]} */
  const keys = table.partition_keys.map(({ name }, position) => [name, ({ values }) => values[position], "code"]);
  const list = listing(
    [
      ...keys,
      ["Rows", ({ size }) => count(size.rows), "number"],
      ["Files", ({ size }) => count(size.files), "number"],
      ["Size", ({ size }) => bytes(size.bytes), "number"],
      ["Created", ({ created }) => moment(created), "muted"],
      ["Location", ({ location }) => html("span", { title: location }, location), "wide muted"],
      ["", (partition) => html("span", "links", open("sample", partition, "first"), open("statistics", partition))],
    ],
    ({ name }) => name,
    "No partitions",
  );
  let [filter, offset] = [route.parameters.get("filter") ?? "", Number(route.parameters.get("offset")) || 0];
  let [request, timer] = [0, 0];
  const [range, problem] = [muted(""), html("div")];
  const [previous, next] = [
    button("‹ Previous", () => turnTo(offset - PAGE)),
    button("Next ›", () => turnTo(offset + PAGE)),
  ];
  const search = filterBox("Filter, as in key=value", filter, (value) => {
    filter = value.trim();
    clearTimeout(timer);
    timer = setTimeout(() => turnTo(0), TYPING_MILLISECONDS);
  });
  await load(offset);
  return [html("div", "bar", search, html("span", "grow"), range, previous, next), problem, list.element];

  /** @param {number} wanted */
  function turnTo(wanted) {
    load(Math.max(wanted, 0)).catch((error) => fill(problem, failure(error)));
  }

  /** @param {number} wanted */
  async function load(wanted) {
    const own = ++request;
    /** @type {PartitionPage} */
    const page = await get([...api, "partitions"], { filter, offset: wanted });
    if (own !== request || route.signal.aborted) return;
    const end = (offset = wanted) + page.partitions.length;
    [previous.disabled, next.disabled] = [offset === 0, end >= page.count];
    range.textContent = end > offset ? `${count(offset + 1)}–${count(end)} of ${count(page.count)}` : "";
    fill(problem);
    list.show(page.partitions).scrollTo(0, 0);
    remember([...path, "partitions"], { filter, offset: offset || null });
  }
}
