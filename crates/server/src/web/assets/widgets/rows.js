// A result, a page at a time, and its download.

import { address, messageOf } from "../lib/api.js";
import { clamp, fill, html } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { fetchRows } from "../lib/session.js";
import { grid } from "./grid.js";
import { button, empty, faultBox, muted } from "./parts.js";

/** @import { Result, Summary } from "../lib/types.js" */

const PAGE_CELLS = 50_000;
const PAGE_ROWS = 500;

/**
 * @param {Result} result
 * @param {{fetched?: (summary: Summary) => void, downloading?: () => void}} [listeners]
 */
export function rowsView(result, { fetched, downloading } = {}) {
  const pageRows = clamp(Math.floor(PAGE_CELLS / result.columns.length), 20, PAGE_ROWS);
  const [page, problem, range] = [html("div", "stack"), html("div"), muted("")];
  /** Where each page so far starts, and the next. One of wide rows may be short. */
  const starts = [0];
  let number = 0;
  const previous = button("‹ Previous", () => turnTo(number - 1), { disabled: true });
  const next = button("Next ›", () => turnTo(number + 1), { disabled: true });
  const foot = html("div", "bar foot", previous, next, range, html("span", "grow"), button("Download CSV", download));
  turnTo(0);
  return html("div", "stack", problem, page, foot);

  /** @param {number} wanted */
  async function turnTo(wanted) {
    try {
      const offset = starts[wanted];
      const { rows, summary } = await fetchRows(result, offset, pageRows);
      const [end, total] = [offset + rows.length, summary.rows ?? 0];
      [number, starts[wanted + 1]] = [wanted, end];
      [previous.disabled, next.disabled] = [number === 0, summary.is_whole && end >= total];
      range.textContent = rows.length
        ? `${count(offset + 1)}–${count(end)} of ${count(total)}${summary.is_whole ? "" : "+"}`
        : "";
      fill(problem);
      fill(page, grid(result.columns, rows, offset), rows.length === 0 && empty(offset ? "No more rows" : "No rows"));
      fetched?.(summary);
    } catch (error) {
      complain(error);
    }
  }

  /** @param {unknown} error */
  function complain(error) {
    fill(problem, faultBox({ message: messageOf(error), hint: "Running the statement again gives a new result." }));
  }

  async function download() {
    try {
      // A browser would not show why a download was refused.
      await fetchRows(result, 0, 0);
      downloading?.();
      html("a", { href: `api/${address(["results", result.handle, "csv"])}`, download: true }).click();
    } catch (error) {
      complain(error);
    }
  }
}
