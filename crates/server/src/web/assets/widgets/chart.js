// Chooses what to chart of a result.

import { clamp, fill, html } from "../lib/dom.js";
import { counted, isNumeric } from "../lib/format.js";
import { fetchRows } from "../lib/session.js";
import { choice, empty, later, muted } from "./parts.js";
import { MOST_SERIES, plot } from "./plot.js";

/** @import { Column, Result, Row } from "../lib/types.js" */
/** @import { Series } from "./plot.js" */

const MOST_ROWS = 5000;
const MOST_CELLS = 200_000;
const MOST_BARS = 400;
const ALL = "all";
const NONE = "";

/** @param {Result} result */
export function chartView(result) {
  if (!result.columns.some(({ type }) => isNumeric(type))) return empty("A chart needs a column of numbers");
  const fetched = fetchRows(result, 0, clamp(Math.floor(MOST_CELLS / result.columns.length), 1, MOST_ROWS));
  return later(
    fetched.then(({ rows, summary }) => chart(result.columns, rows, summary.is_whole && rows.length === summary.rows)),
  );
}

/** @param {Column[]} columns @param {Row[]} rows @param {boolean} isWhole */
function chart(columns, rows, isWhole) {
  /** @type {[string, string][]} */
  const all = columns.map(({ name }, position) => [String(position), name]);
  const numbers = all.filter((_, position) => isNumeric(columns[position].type));
  const labels = all.filter((option) => !numbers.includes(option));
  const x = (labels[0] ?? all[0])[0];
  const repeats = new Set(rows.map((row) => row[Number(x)])).size < rows.length;
  const chosen = {
    kind: rows.length > 1 && scaleOf(Number(x)) !== "names" ? "line" : "bar",
    x,
    y: (numbers.find(([position]) => position !== x) ?? numbers[0])[0],
    split: (repeats && labels[1]?.[0]) || NONE,
  };
  const [picture, remark] = [html("div", "stack"), muted("")];
  /** @type {(label: string, key: keyof typeof chosen, options: [string, string][]) => HTMLElement} */
  const control = (label, key, options) =>
    choice(label, options, chosen[key], (value) => {
      chosen[key] = value;
      draw();
    });
  const controls = [
    control("Kind", "kind", [
      ["bar", "Bars"],
      ["line", "Lines"],
      ["dot", "Dots"],
    ]),
    control("X", "x", all),
    control("Y", "y", [...numbers, [ALL, "(every number)"]]),
    control("Split by", "split", [[NONE, "(nothing)"], ...all]),
  ];
  draw();
  return [picture, html("div", "bar foot", controls, html("span", "grow"), remark)];

  /** @param {number} column */
  function scaleOf(column) {
    if (isNumeric(columns[column].type)) return "numbers";
    return rows.every((row) => /^\d{4}-\d\d-\d\d( \d\d:\d\d:[\d.]+)?$/.test(row[column] ?? "2000-01-01"))
      ? "times"
      : "names";
  }

  function draw() {
    const shown = chosen.kind === "bar" ? rows.slice(0, MOST_BARS) : rows;
    const others = numbers.map(([position]) => position).filter((position) => position !== chosen.x);
    const measures = (chosen.y === ALL ? others : [chosen.y]).map(Number);
    /** @type {Map<string, Series>} */
    const series = new Map();
    for (const row of shown) {
      for (const measure of measures) {
        const group = chosen.split === NONE ? [] : [row[Number(chosen.split)] ?? "NULL"];
        const name = [...group, ...(group.length && measures.length === 1 ? [] : [columns[measure].name])].join(" · ");
        const [text, own] = [row[measure], series.get(name) ?? { name, points: [] }];
        if (text !== null && Number.isFinite(Number(text)))
          own.points.push({ label: row[Number(chosen.x)] ?? "NULL", text });
        series.set(name, own);
      }
    }
    const cuts = [
      (!isWhole || shown.length < rows.length) && counted(shown.length, "row"),
      series.size > MOST_SERIES && `${MOST_SERIES} of ${series.size} series`,
    ].filter(Boolean);
    remark.textContent = cuts.length ? `Only the first ${cuts.join(" and ")}` : "";
    const scale = chosen.kind === "bar" ? "names" : scaleOf(Number(chosen.x));
    fill(picture, plot(chosen.kind, scale, [...series.values()].slice(0, MOST_SERIES)));
  }
}
