// The server: its memory and cache, its sessions, and its cluster's executors.

import { get, poll, remove } from "../lib/api.js";
import { html, refresh } from "../lib/dom.js";
import { bytes, count, counted, duration, moment } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { heading } from "../widgets/heading.js";
import { listing } from "../widgets/listing.js";
import { button, complaints, facts, muted, progress } from "../widgets/parts.js";

/**
 * @typedef {object} Server
 * @property {string} version
 * @property {number} started
 * @property {string} authentication
 * @property {boolean} authorization
 * @property {number} threads
 * @property {number | null} memory
 * @property {number} memory_limit
 * @property {{bytes: number, capacity: number, hits: number, misses: number} | null} cache
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} user
 * @property {string} logged_in
 * @property {string} address
 * @property {string | null} database
 * @property {number} opened
 * @property {number} idle_seconds
 * @property {number} operations
 */

/** @typedef {{address: string, cores: number}} Executor */
/** @typedef {{scheduler: string, executors: Executor[]} & Record<"running" | "succeeded" | "failed" | "cancelled", number>} Cluster */

const INTERVAL = 2000;

/** @param {import("../lib/routes.js").Route} route @param {import("../lib/types.js").Viewer} viewer */
export function serverPage({ signal }, viewer) {
  const [summary, gauges] = [html("div"), html("div", "gauges")];
  const sessions = listing(
    [
      [
        "Session",
        (/** @type {Session} */ { id }) =>
          html("a", { class: "first", href: link(["queries"], { filter: id }) }, id.slice(0, 8)),
        "code",
      ],
      ["User", ({ user, logged_in }) => (user === logged_in ? user : `${user}, through ${logged_in}`)],
      ["From", ({ address }) => address, "muted"],
      ["Database", ({ database }) => database ?? muted("busy")],
      ["Opened", ({ opened }) => moment(opened), "muted"],
      ["Idle for", ({ idle_seconds }) => idle_seconds >= 1 && duration(idle_seconds), "number"],
      ["Open statements", ({ operations }) => count(operations), "number"],
      ["", (session) => button("Close", () => close(session), { class: "small" }), "wide"],
    ],
    ({ id }) => id,
    "No sessions",
  );
  const { element: problem, complain } = complaints();
  poll(signal, INTERVAL, load, complain);
  const title = html("h2", {}, viewer.oversees ? "Sessions" : "Your sessions");
  return [
    heading([["Server"]]),
    problem,
    html("div", "scroll", summary, gauges, title, sessions.element, executors(signal)),
  ];

  async function load() {
    /** @type {[Server, Session[]]} */
    const [server, open] = await Promise.all([get(["server"]), get(["sessions"])]);
    const { memory, memory_limit, cache } = server;
    refresh(summary, [
      facts([
        ["Version", server.version],
        ["Started", moment(server.started)],
        ["Threads", count(server.threads)],
        ["Authentication", server.authentication],
        ["Authorization", server.authorization ? "on" : "off"],
      ]),
    ]);
    const reads = cache ? cache.hits + cache.misses : 0;
    refresh(gauges, [
      memory !== null && gauge("Memory", bytes(memory), `of a limit of ${bytes(memory_limit)}`, memory, memory_limit),
      cache
        ? gauge("Cache", bytes(cache.bytes), `of ${bytes(cache.capacity)}`, cache.bytes, cache.capacity)
        : gauge("Cache", "Off", "", 0, 1),
      cache &&
        gauge(
          "Cache hits",
          reads ? `${((100 * cache.hits) / reads).toFixed(1)}%` : "–",
          `of ${counted(reads, "read")}`,
          cache.hits,
          reads,
        ),
    ]);
    sessions.show(open);
  }

  /** @param {Session} session */
  function close({ id, user }) {
    if (!confirm(`Close this session of ${user}? That cancels its statements and drops its temporary tables.`)) return;
    remove(["sessions", id]).then(load, (error) => complain(error.message));
  }
}

/** @type {(name: string, value: string, remark: string, part: number, whole: number) => HTMLElement} */
const gauge = (name, value, remark, part, whole) =>
  html(
    "section",
    { "aria-label": name },
    muted(name),
    html("p", {}, html("b", {}, value), muted(remark)),
    progress(part, whole),
  );

/** @param {AbortSignal} signal */
function executors(signal) {
  const list = listing(
    [
      ["Address", (/** @type {Executor} */ { address }) => address, "code"],
      ["Cores", ({ cores }) => count(cores), "number"],
      ["", () => "", "wide"],
    ],
    ({ address }) => address,
    "No executor has joined",
  );
  const summary = html("div");
  const { element: problem, complain } = complaints();
  list.element.hidden = true;
  poll(
    signal,
    INTERVAL,
    async () => {
      /** @type {Cluster | null} */
      const cluster = await get(["executors"]);
      if (!cluster) {
        refresh(summary, [
          html("p", "remark muted", "Queries run in the server itself, since skep.scheduler names no cluster."),
        ]);
        return true;
      }
      const { scheduler, running, succeeded, failed, cancelled } = cluster;
      refresh(summary, [
        facts([
          ["Scheduler", scheduler],
          ["Jobs running", count(running)],
          ["Succeeded", count(succeeded)],
          ["Failed", count(failed)],
          ["Cancelled", count(cancelled)],
        ]),
      ]);
      list.show(cluster.executors).hidden = false;
      return false;
    },
    complain,
  );
  return [html("h2", {}, "Executors"), problem, summary, list.element];
}
