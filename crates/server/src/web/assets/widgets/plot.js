// Draws series of points as bars, lines or dots.

import { fill, html, svg } from "../lib/dom.js";
import { empty } from "./parts.js";

/** @typedef {{name: string, points: {label: string, text: string}[]}} Series Each `text` is a number, as it was printed. */
/** @typedef {"names" | "numbers" | "times"} Scale */

/** The theme has this many colours. */
export const MOST_SERIES = 8;
const MARGIN = { left: 64, right: 28, top: 10, bottom: 30 };
const LABEL_WIDTH = 90;
const TICK = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

/** @param {string} kind @param {Scale} scale Of the labels. @param {Series[]} series */
export function plot(kind, scale, series) {
  const labels = [...new Set(series.flatMap(({ points }) => points.map(({ label }) => label)))];
  const places = new Map(labels.map((label, position) => [label, placeOf(label, position, scale)]));
  const points = series
    .flatMap(({ name, points: own }, number) =>
      own.map(({ label, text }) => ({ name, number, label, text, x: places.get(label) ?? NaN, y: Number(text) })),
    )
    .filter(({ x }) => Number.isFinite(x));
  if (points.length === 0) return empty("There is nothing to draw");

  const [picture, reading] = [svg("svg", { role: "img", "aria-label": "Chart" }), html("span", "reading")];
  const keys = series.map(({ name }, number) => html("span", `key series-${number}`, name));
  const frame = html("div", "plot", picture);
  new ResizeObserver(() => draw(frame.clientWidth, frame.clientHeight)).observe(frame);
  return html("div", "stack", html("div", "legend", keys, reading), frame);

  /** @param {number} width @param {number} height */
  function draw(width, height) {
    const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y).concat(kind === "dot" ? [] : [0])];
    const margin = scale === "names" || Math.min(...xs) === Math.max(...xs) ? 0.5 : 0;
    const [least, most] = [Math.min(...xs) - margin, Math.max(...xs) + margin];
    const levels = ticks(Math.min(...ys), Math.max(...ys), Math.max(2, height / 60));
    const toX = linear(least, most, MARGIN.left, width - MARGIN.right);
    const toY = linear(levels[0], levels[levels.length - 1], height - MARGIN.bottom, MARGIN.top);

    const rules = levels.flatMap((level) => [
      svg("line", {
        class: level ? "rule" : "axis",
        x1: MARGIN.left,
        x2: width - MARGIN.right,
        y1: toY(level),
        y2: toY(level),
      }),
      svg("text", { x: MARGIN.left - 8, y: toY(level) + 4, "text-anchor": "end" }, TICK.format(level)),
    ]);
    const names = marks(least, most, (width - MARGIN.left) / LABEL_WIDTH).map(([x, text]) =>
      svg("text", { x: toX(x), y: height - 10, "text-anchor": "middle" }, text),
    );
    const bar = Math.min(((toX(1) - toX(0)) * 0.76) / series.length, 64);
    /** @type {(point: typeof points[number]) => number} */
    const middle = ({ x, number }) => toX(x) + (kind === "bar" ? (number - (series.length - 1) / 2) * bar : 0);
    const shapes = series.map((_, number) => {
      const own = points.filter((point) => point.number === number).sort((a, b) => a.x - b.x);
      const line =
        kind === "line" && svg("polyline", { points: own.map(({ x, y }) => `${toX(x)},${toY(y)}`).join(" ") });
      const dots = (line && own.length > 60 ? [] : own).map((point) => {
        const [x, y] = [middle(point), toY(point.y)];
        if (kind !== "bar") return svg("circle", { cx: x, cy: y, r: 2.5 });
        return svg("rect", { x: x - bar / 2, y: Math.min(y, toY(0)), width: bar * 0.94, height: Math.abs(y - toY(0)) });
      });
      return svg("g", `series-${number}`, line, dots);
    });

    const ring = svg("circle", "ring");
    picture.onpointermove = ({ offsetX, offsetY }) => {
      /** @type {(point: typeof points[number]) => number} */
      const distance = (point) =>
        Math.hypot(middle(point) - offsetX, (toY(point.y) - offsetY) / (kind === "bar" ? 100 : 1));
      const near = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
      for (const [name, value] of Object.entries({ cx: middle(near), cy: toY(near.y), r: 5 }))
        ring.setAttribute(name, String(value));
      fill(reading, `${near.label} · ${near.name} `, html("b", {}, near.text));
    };
    fill(picture, rules, names, shapes, ring);
  }

  /**
   * The places on the horizontal axis that get a text, of which about `room` fit.
   * @param {number} least @param {number} most @param {number} room
   * @returns {[number, string][]}
   */
  function marks(least, most, room) {
    if (scale === "numbers") {
      const inside = ticks(least, most, Math.max(room, 2)).filter((x) => x >= least && x <= most);
      return inside.map((x) => [x, Math.abs(x) < 1e4 ? String(x) : TICK.format(x)]);
    }
    const gap = ((most - least) / room) * (scale === "times" && labels[0].length > 10 ? 1.6 : 1);
    const characters = scale === "times" ? 19 : Math.floor(13 * Math.max(1, 1 / gap));
    let last = -Infinity;
    const inOrder = [...places].filter(([, x]) => Number.isFinite(x)).sort((a, b) => a[1] - b[1]);
    return inOrder.flatMap(([label, x]) => {
      if (x - last < gap) return [];
      last = x;
      return [[x, label.length > characters ? `${label.slice(0, characters)}…` : label]];
    });
  }
}

/** @param {string} label @param {number} position @param {Scale} scale */
function placeOf(label, position, scale) {
  if (scale === "times") return Date.parse(label.includes(" ") ? `${label.replace(" ", "T")}Z` : label);
  return scale === "numbers" ? Number(label) : position;
}

/** @type {(from: number, to: number, start: number, end: number) => (value: number) => number} */
const linear = (from, to, start, end) => (value) => start + ((value - from) / (to - from || 1)) * (end - start);

/**
 * Round numbers that span a range.
 * @param {number} least @param {number} most @param {number} wanted
 */
function ticks(least, most, wanted) {
  const rough = most / wanted - least / wanted || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const length = Math.max(Math.ceil(most / step) - first, 1) + 1;
  return Array.from({ length }, (_, position) => Number(((first + position) * step).toPrecision(12)));
}
