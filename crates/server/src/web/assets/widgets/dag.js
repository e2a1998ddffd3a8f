// Draws a query's stages, and keeps the figures on them current.

import { clamp, fill, html, place, refresh, svg } from "../lib/dom.js";
import { brief, bytes, count, duration } from "../lib/format.js";
import { isUnderWay } from "../lib/session.js";
import { graphOf, layOut, stateOf } from "./graph.js";
import { button, empty, facts, muted, progress, walkWithArrows } from "./parts.js";

/** @import { Operator, Query } from "../lib/types.js" */
/** @import { GraphNode } from "./graph.js" */

const SIZES = { vertex: 216, stage: 136, head: 33, operator: 22, note: 15, padding: 24 };
const GAP = { x: 64, y: 18 };
/** A picture is not shrunk further to fit, unless that is asked for. */
const LEGIBLE_ZOOM = 0.7;
/** @type {Record<string, string>} */
const EDGES = {
  SIMPLE_EDGE: "shuffle",
  CUSTOM_SIMPLE_EDGE: "gather",
  BROADCAST_EDGE: "broadcast",
  CUSTOM_EDGE: "buckets",
  ONE_TO_ONE_EDGE: "in place",
};
/** The lines of `EXPLAIN` that say most about an operator, the best first. */
const NOTES = [
  /^table: (.+)/m,
  /^predicate: (.+)/m,
  /^keys:\n +0 (.+)\n +1 (.+)/m,
  /^aggregations: (.+)/m,
  /^keys: (.+)/m,
  /^key expressions: (.+)/m,
  /^ +name: (.+)/m,
  /^Number of rows: (.+)/m,
  /^command: (.+)/m,
];

export function dagView() {
  const [sheet, sizer] = [html("div", "dag-sheet"), html("div", "dag-sizer")];
  const view = html("div", "dag-view", sizer);
  const [inspector, tasks] = [html("aside", { class: "inspector", hidden: true }), html("div", "dag-tasks")];
  const controls = html(
    "div",
    "dag-controls",
    button("−", () => zoomTo(zoom / 1.2), { "aria-label": "Zoom out" }),
    button("Fit", () => zoomTo(fitting())),
    button("+", () => zoomTo(zoom * 1.2), { "aria-label": "Zoom in" }),
  );
  const element = html("div", "dag", html("div", "stack", tasks, view, controls), inspector);
  walkWithArrows(sheet, ".operator");
  sizer.onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons === 1 && pointerType === "mouse") view.scrollBy(-movementX, -movementY);
  };
  let [shape, zoom, isZoomChosen, extent] = ["", 1, false, { width: 1, height: 1 }];
  /** @type {((nodes: GraphNode[], query: Query) => void)[]} */
  let painters = [];
  /** @type {[number, number] | null} The node and the operator that the inspector shows. */
  let chosen = null;
  /** @type {Query} */
  let latest;
  new ResizeObserver(() => zoomTo()).observe(view);
  return { element, show };

  /** @param {Query} query */
  function show(query) {
    latest = query;
    const nodes = graphOf(query.details.stages);
    const now = JSON.stringify([
      nodes.map(({ operators }) => operators.map(({ title }) => title)),
      isUnderWay(query.summary) && !nodes.length,
    ]);
    if (now !== shape) build(nodes, query);
    shape = now;
    for (const paint of painters) paint(nodes, query);
    refresh(
      tasks,
      (isUnderWay(query.summary) ? query.details.tasks : []).map(([done, running, total], position) =>
        html(
          "span",
          { title: `${running} running` },
          muted(`Cluster stage ${position + 1}`),
          progress(done, total),
          `${done}/${total}`,
        ),
      ),
    );
    const operator = chosen && nodes[chosen[0]].operators[chosen[1]];
    inspector.hidden = !operator;
    if (operator)
      refresh(
        inspector,
        describe(operator, () => inspect(null)),
      );
  }

  /** @param {typeof chosen} wanted */
  function inspect(wanted) {
    chosen = String(wanted) === String(chosen) ? null : wanted;
    show(latest);
  }

  function fitting() {
    const room = 2 * SIZES.padding + 2;
    return Math.min(1, (view.offsetWidth - room) / extent.width, (view.offsetHeight - room) / extent.height);
  }

  /** @param {number} [wanted] */
  function zoomTo(wanted) {
    isZoomChosen ||= wanted !== undefined;
    zoom = clamp(wanted ?? (isZoomChosen ? zoom : Math.max(fitting(), LEGIBLE_ZOOM)), 0.1, 2);
    sheet.style.transform = `scale(${zoom})`;
    place(sizer, { width: extent.width * zoom, height: extent.height * zoom, padding: SIZES.padding });
  }

  /** @param {GraphNode[]} nodes @param {Query} query */
  function build(nodes, query) {
    [painters, chosen, controls.hidden] = [[], null, nodes.length === 0];
    if (nodes.length === 0) return fill(view, empty(isUnderWay(query.summary) ? "Being planned…" : "It has no stages"));
    const { box, width, height } = layOut(nodes, sizeOf, GAP);
    extent = { width, height };
    const edges = nodes.flatMap((node) =>
      node.inputs.map(({ from, kind }) => {
        const rank = node.inputs.filter((other) => box(other.from).y < box(from).y).length;
        const spread = Math.min(34, (box(node).height - 12) / node.inputs.length);
        const end = {
          x: box(node).x,
          y: box(node).y + box(node).height / 2 + (rank - (node.inputs.length - 1) / 2) * spread,
        };
        return edge(
          { x: box(from).x + box(from).width, y: box(from).y + box(from).height / 2 },
          end,
          kind,
          nodes.indexOf(from),
        );
      }),
    );
    const cards = nodes.map((node, position) => {
      const { x, y, width: wide, height: high } = box(node);
      return place(card(node, position), { left: x, top: y, width: wide, height: high });
    });
    fill(place(sheet, extent), svg("svg", extent, edges), cards);
    fill(sizer, sheet);
    fill(view, sizer);
    zoomTo();
  }

  /** @param {{x: number, y: number}} from @param {{x: number, y: number}} to @param {string} kind @param {number} sender */
  function edge(from, to, kind, sender) {
    const [bend, tip] = [to.x - GAP.x * 0.4, to.x - 6];
    // The labels keep to the side that the edge does not bend to.
    const isLevel = Math.abs(to.y - from.y) < 4;
    const top = from.y + (isLevel ? -6 : to.y > from.y ? -18 : 14);
    const rows = svg("text", { x: from.x + 6, y: top, class: "rows" });
    const group = svg(
      "g",
      {},
      svg("path", {
        d: `M${from.x},${from.y} H${to.x - GAP.x * 0.7} C${bend},${from.y} ${bend},${to.y} ${tip},${to.y}`,
      }),
      svg("polygon", { points: `${tip},${to.y - 3.5} ${to.x},${to.y} ${tip},${to.y + 3.5}` }),
      rows,
      svg("text", { x: from.x + 6, y: top + (isLevel ? 20 : 12) }, EDGES[kind]),
    );
    painters.push((nodes, query) => {
      group.setAttribute("class", `edge ${stateOf(nodes[sender], query)}`);
      rows.textContent = brief(nodes[sender].operators.at(-1)?.rows ?? null);
    });
    return group;
  }

  /** @param {GraphNode} node @param {number} position */
  function card({ stage, vertex, operators }, position) {
    const [bar, label] = [html("div", "vertex-progress"), muted("")];
    const head = html("header", {}, html("b", {}, vertex?.name ?? stage.title), label);
    const lines = operators.map((operator, index) => operatorLine(operator, position, index));
    const target = !vertex && stage.target && html("p", { title: stage.target }, stage.target);
    const own = html("section", { "aria-label": vertex?.name ?? stage.title }, head, bar, lines, target);
    painters.push((nodes, query) => {
      const [state, scanned] = [stateOf(nodes[position], query), nodes[position].operators[0]?.scanned];
      const part = state === "done" ? 1 : scanned?.[0] ? scanned[0] / scanned[1] : 0;
      own.className = `vertex ${state}${state === "running" && !part ? " unmeasured" : ""}`;
      own.title = state;
      bar.style.setProperty("--part", String(part));
      label.textContent = `${part > 0 && part < 1 ? `${Math.floor(part * 100)}% · ` : ""}Stage-${stage.number}`;
    });
    return own;
  }

  /** @param {Operator} operator @param {number} position @param {number} index */
  function operatorLine(operator, position, index) {
    const [rows, time, note] = [html("span", "rows"), html("span", "time"), noteOf(operator)];
    const name = html("span", "name", operator.title.replace(" Operator", ""));
    const line = button([name, rows, time, note && html("small", {}, note)], () => inspect([position, index]), {
      class: "operator",
    });
    painters.push((nodes) => {
      const now = nodes[position].operators[index];
      [rows.textContent, time.textContent] = [brief(now.rows), duration(now.seconds)];
      line.style.setProperty("--part", String((now.seconds ?? 0) / slowest(nodes)));
      line.ariaPressed = String(chosen?.[0] === position && chosen[1] === index);
    });
    return place(line, { height: heightOf(operator) });
  }
}

/** @type {WeakMap<GraphNode[], number>} */
const slowestTimes = new WeakMap();

/** @param {GraphNode[]} nodes */
function slowest(nodes) {
  const time =
    slowestTimes.get(nodes) ??
    Math.max(1e-3, ...nodes.flatMap(({ operators }) => operators.map(({ seconds }) => seconds ?? 0)));
  slowestTimes.set(nodes, time);
  return time;
}

/** @param {Operator} operator */
function noteOf({ lines }) {
  const found = NOTES.map((pattern) => pattern.exec(lines.join("\n"))).find(Boolean);
  return found
    ?.slice(1)
    .join(" = ")
    .replace(/ \(type: [^()]*(\([^()]*\))?\)/g, "");
}

/** @type {(operator: Operator) => number} */
const heightOf = (operator) => SIZES.operator + (noteOf(operator) ? SIZES.note : 0);

/** @param {GraphNode} node */
function sizeOf({ stage, vertex, operators }) {
  const body = vertex
    ? operators.reduce((sum, operator) => sum + heightOf(operator), 0)
    : stage.target
      ? SIZES.operator
      : 0;
  const width = operators.length ? SIZES.vertex : SIZES.stage + Math.max(0, stage.title.length - 7) * 7;
  return { width, height: SIZES.head + body };
}

/** @param {Operator} operator @param {() => void} close */
function describe({ title, lines, rows, seconds, spilled, scanned }, close) {
  return [
    html("header", {}, html("h3", {}, title), button("×", close, { class: "quiet", "aria-label": "Close" })),
    facts([
      ["Rows", count(rows)],
      ["Time in all threads", duration(seconds)],
      ["Read", scanned && `${bytes(scanned[0])} of ${bytes(scanned[1])}`],
      ["Spilled", spilled > 0 && bytes(spilled)],
    ]),
    html("pre", {}, lines.join("\n")),
  ];
}
