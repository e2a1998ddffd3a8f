// A query's stages as one graph, with where each node goes and how it is doing. Rows flow from left to right.

/** @import { Operator, Query, Stage, Vertex } from "../lib/types.js" */

/**
 * A vertex, or a stage that has none.
 * @typedef {object} GraphNode
 * @property {Stage} stage
 * @property {Vertex | null} vertex
 * @property {Operator[]} operators
 * @property {{from: GraphNode, kind: string}[]} inputs
 * @property {GraphNode[]} outputs
 */

/** @param {Stage[]} stages @returns {GraphNode[]} */
export function graphOf(stages) {
  /** @type {GraphNode[][]} */
  const groups = stages.map((stage) =>
    (stage.vertices.length ? stage.vertices : [null]).map((vertex) => {
      return { stage, vertex, operators: vertex?.operators ?? [], inputs: [], outputs: [] };
    }),
  );
  /** @type {(from: GraphNode, to: GraphNode, kind: string) => void} */
  const connect = (from, to, kind) => {
    to.inputs.push({ from, kind });
    from.outputs.push(to);
  };
  for (const group of groups) {
    for (const node of group) for (const [from, kind] of node.vertex?.inputs ?? []) connect(group[from], node, kind);
  }
  const ends = groups.map((group) => group.filter(({ outputs }) => outputs.length === 0));
  stages.forEach(({ parents }, position) => {
    const starts = groups[position].filter(({ inputs }) => inputs.length === 0);
    for (const from of parents.flatMap((parent) => ends[parent])) for (const to of starts) connect(from, to, "STAGE");
  });
  return groups.flat();
}

/**
 * Puts each node in the last column that is before all that read it, as near to their height as there is room.
 * @param {GraphNode[]} nodes
 * @param {(node: GraphNode) => {width: number, height: number}} sizeOf
 * @param {{x: number, y: number}} gap
 */
export function layOut(nodes, sizeOf, gap) {
  const boxes = new Map(nodes.map((node) => [node, { x: 0, y: 0, column: -1, ...sizeOf(node) }]));
  /** @type {(node: GraphNode) => {x: number, y: number, column: number, width: number, height: number}} */
  const box = (node) => boxes.get(node) ?? { x: 0, y: 0, column: 0, width: 0, height: 0 };
  /** @type {(node: GraphNode) => number} */
  const columnOf = (node) => {
    if (box(node).column < 0) box(node).column = Math.max(-1, ...node.outputs.map(columnOf)) + 1;
    return box(node).column;
  };
  /** @type {(values: number[]) => number} */
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
  /** @type {(node: GraphNode) => number} */
  const wish = (node) => mean(node.outputs.map((reader) => box(reader).y + box(reader).height / 2));

  let right = 0;
  for (let column = 0, last = Math.max(...nodes.map(columnOf)); column <= last; column++) {
    const own = nodes.filter((node) => columnOf(node) === column).sort((a, b) => wish(a) - wish(b));
    const left = right - Math.max(...own.map((node) => box(node).width));
    let floor = -Infinity;
    for (const node of own) {
      Object.assign(box(node), { x: left, y: Math.max(floor, wish(node) - box(node).height / 2) });
      floor = box(node).y + box(node).height + gap.y;
    }
    const drift = mean(own.map((node) => box(node).y + box(node).height / 2 - wish(node)));
    for (const node of own) box(node).y -= drift;
    right = left - gap.x;
  }
  const all = [...boxes.values()];
  const [left, top] = [Math.min(...all.map(({ x }) => x)), Math.min(...all.map(({ y }) => y))];
  for (const one of all) Object.assign(one, { x: one.x - left, y: Math.round(one.y - top) });
  return { box, width: -left, height: Math.max(...all.map(({ y, height }) => y + height)) };
}

/**
 * @param {GraphNode} node @param {Query} query
 * @returns {"waiting" | "running" | "done" | "stopped"}
 */
export function stateOf({ stage, operators, inputs }, query) {
  const { state, is_whole } = query.summary;
  if (stage.phase !== "started") return stage.phase;
  if (state === "finished" && is_whole) return "done";
  const scanned = operators[0]?.scanned;
  // A statement that is stopped ends all its operators, so their word for it no longer tells.
  if (state !== "running" && state !== "fetching") return scanned && scanned[0] >= scanned[1] ? "done" : "stopped";
  if (operators.findLast(({ is_over }) => is_over !== null)?.is_over) return "done";
  if (operators.length === 0)
    return state === "fetching" || inputs.every(({ from }) => stateOf(from, query) === "done") ? "running" : "waiting";
  const isBusy = operators.some(({ rows, seconds, scanned: bytes }) => rows || (seconds ?? 0) > 1e-3 || bytes?.[0]);
  return isBusy || (scanned && operators[0].seconds !== null) || query.details.tasks.length > 0 ? "running" : "waiting";
}
