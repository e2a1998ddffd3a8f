// Rows of data. Only the cells in sight exist, so thousands of columns cost no more than ten.

import { clamp, fill, html, place } from "../lib/dom.js";
import { isNumeric } from "../lib/format.js";

/** @import { Column, Row } from "../lib/types.js" */

const ROW_HEIGHT = 25;
const HEAD_HEIGHT = 40;
const CHARACTER_WIDTH = 7.3;
const PADDING = 22;
const MOST_CHARACTERS = 48;
/** Rows made beyond those in sight, for a scroll to bring in. */
const SPARE_ROWS = 8;

/**
 * @param {Column[]} columns @param {Row[]} rows
 * @param {number} offset How many rows come before these.
 */
export function grid(columns, rows, offset) {
  const gutter = String(offset + rows.length).length * CHARACTER_WIDTH + PADDING;
  const lefts = [gutter];
  columns.forEach(({ name, type }, column) => {
    const longest = rows.reduce((most, row) => Math.max(most, (row[column] ?? "NULL").length), name.length);
    const characters = clamp(longest, Math.min(type.length, 13), MOST_CHARACTERS);
    lefts.push(lefts[column] + Math.ceil(characters * CHARACTER_WIDTH) + PADDING);
  });
  const [head, body] = [html("div", { class: "grid-head", role: "row" }), html("div", "grid-body")];
  const sheet = place(html("div", "grid-sheet", head, body), { width: lefts[columns.length] });
  place(head, { height: HEAD_HEIGHT });
  place(body, { height: rows.length * ROW_HEIGHT });
  const sizes = { "aria-rowcount": rows.length + 1, "aria-colcount": columns.length };
  const view = html("div", { class: "grid", role: "grid", tabindex: 0, ...sizes, scroll: draw, keydown, copy }, sheet);
  const reader = html("pre", { class: "grid-reader", hidden: true });
  let chosen = { row: -1, column: 0 };
  new ResizeObserver(draw).observe(view);
  return html("div", "stack", view, reader);

  function draw() {
    const inSight = [...columns.keys()].filter(
      (column) => lefts[column + 1] > view.scrollLeft && lefts[column] < view.scrollLeft + view.clientWidth,
    );
    /** @type {(column: number, cell: HTMLElement) => HTMLElement} */
    const inColumn = (column, cell) => {
      cell.classList.toggle("number", isNumeric(columns[column].type));
      return place(cell, { left: lefts[column], width: lefts[column + 1] - lefts[column] });
    };
    /** @type {(text: string) => HTMLElement} */
    const rowNumber = (text) => place(html("div", "grid-number", text), { width: gutter });
    const headings = inSight.map((column) => {
      const { name, type } = columns[column];
      return inColumn(
        column,
        html("div", { role: "columnheader", title: `${name} ${type}` }, html("b", {}, name), type),
      );
    });
    fill(head, rowNumber(""), headings);

    const first = Math.max(0, Math.floor(view.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const lines = rows.slice(first, first + view.clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS).map((_, position) => {
      const row = first + position;
      const cells = inSight.map((column) => inColumn(column, cellAt(row, column)));
      const line = html("div", { role: "row", "aria-rowindex": row + 2 }, rowNumber(String(offset + row + 1)), cells);
      return place(line, { top: row * ROW_HEIGHT, height: ROW_HEIGHT });
    });
    fill(body, lines);
  }

  /** @param {number} row @param {number} column */
  function cellAt(row, column) {
    const value = rows[row][column];
    const isChosen = row === chosen.row && column === chosen.column;
    const attributes = { role: "gridcell", class: value === null && "null", "aria-selected": isChosen && "true" };
    const text = value?.slice(0, MOST_CHARACTERS + 2).replace(/\r?\n/g, "↵") ?? "NULL";
    return html("div", { ...attributes, click: () => choose(row, column) }, text);
  }

  /** @param {number} row @param {number} column */
  function choose(row, column) {
    chosen = { row: clamp(row, 0, rows.length - 1), column: clamp(column, 0, columns.length - 1) };
    const value = rows[chosen.row]?.[chosen.column] ?? "";
    reader.textContent = value;
    reader.hidden = value.length <= MOST_CHARACTERS && !/[^ -~]/.test(value);
    const top = chosen.row * ROW_HEIGHT;
    view.scrollTop = clamp(view.scrollTop, top + ROW_HEIGHT + HEAD_HEIGHT - view.clientHeight, top);
    view.scrollLeft = clamp(
      view.scrollLeft,
      lefts[chosen.column + 1] - view.clientWidth,
      lefts[chosen.column] - gutter,
    );
    draw();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const page = Math.floor(view.clientHeight / ROW_HEIGHT) - 2;
    const step = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      PageUp: [-page, 0],
      PageDown: [page, 0],
      Home: [0, -Infinity],
      End: [0, Infinity],
    }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    choose(chosen.row + step[0], chosen.column + step[1]);
  }

  /** @param {ClipboardEvent} event */
  function copy(event) {
    if (chosen.row < 0) return;
    event.preventDefault();
    event.clipboardData?.setData("text/plain", rows[chosen.row][chosen.column] ?? "NULL");
  }
}
