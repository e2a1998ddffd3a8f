// A table of things, which can be shown again and again without disturbing whoever reads it.

import { html, refresh } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { empty, filterBox, matches, walkWithArrows } from "./parts.js";

const MOST_ROWS = 2500;

/**
 * @template Item
 * @param {[string, (item: Item) => import("../lib/dom.js").Child, string?][]} columns Headings, cells and classes.
 * @param {(item: Item) => string} keyOf
 * @param {string} nothing What to say when there are no items.
 */
export function listing(columns, keyOf, nothing) {
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      columns.map(([name, , kind]) => html("th", kind, name)),
    ),
  );
  const [body, remark] = [html("tbody"), empty("")];
  const element = html("div", "listing", html("table", {}, head, body), remark);
  walkWithArrows(element, "tbody a.first");
  /** @type {Map<string, {row: HTMLElement, shown: string}>} */
  let rows = new Map();

  /** @param {Item[]} items */
  function show(items) {
    const before = rows;
    rows = new Map();
    for (const item of items.slice(0, MOST_ROWS)) {
      const [known, shown] = [before.get(keyOf(item)), JSON.stringify(item)];
      const row = known?.row ?? html("tr");
      if (known?.shown !== shown)
        refresh(
          row,
          columns.map(([, cell, kind]) => html("td", kind, cell(item))),
        );
      rows.set(keyOf(item), { row, shown });
    }
    for (const [key, { row }] of before) if (!rows.has(key)) row.remove();
    let next = body.firstElementChild;
    for (const { row } of rows.values()) {
      if (row === next) next = row.nextElementSibling;
      else body.insertBefore(row, next);
    }
    const hidden = items.length - MOST_ROWS;
    remark.textContent = hidden > 0 ? `${count(hidden)} more, which a filter can find` : items.length ? "" : nothing;
    return element;
  }
  return { element, show };
}

/**
 * Shows items under a box that filters them.
 * @template Item
 * @param {string} label @param {ReturnType<typeof listing<Item>>} list @param {Item[]} items
 * @param {(item: Item) => string} textOf
 */
export function filtered(label, list, items, textOf) {
  const box = filterBox(label, "", (filter) => list.show(items.filter((item) => matches(textOf(item), filter))));
  return [html("div", "bar", box), list.show(items)];
}
