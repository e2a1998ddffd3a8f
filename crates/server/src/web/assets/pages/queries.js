// The statements that are running and those that have, from every client.

import { get, poll } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { bytes, duration, moment } from "../lib/format.js";
import { link, remember } from "../lib/routes.js";
import { cancelQuery, isUnderWay } from "../lib/session.js";
import { highlight } from "../sql/highlight.js";
import { tokenize } from "../sql/tokens.js";
import { heading } from "../widgets/heading.js";
import { listing } from "../widgets/listing.js";
import { button, choice, complaints, filterBox, matches, progress, rowCount, stateBadge } from "../widgets/parts.js";

/** @import { Summary, Viewer } from "../lib/types.js" */

/** @type {Map<string, (summary: Summary) => boolean>} */
const KINDS = new Map([
  ["All", () => true],
  ["Running", isUnderWay],
  ["Failed", ({ state }) => state === "failed" || state === "timed_out"],
  ["Over a second", ({ seconds }) => seconds >= 1],
]);

/** @param {import("../lib/routes.js").Route} route @param {Viewer} viewer */
export function queriesPage({ parameters, signal }, viewer) {
  const list = listing(
    [
      ["State", stateBadge],
      ["Started", ({ started }) => moment(started), "muted"],
      ["Statement", statementLink, "wide code"],
      ["User", ({ user }) => user],
      ["Database", ({ database }) => database, "muted"],
      [
        "Read",
        (one) => (isUnderWay(one) ? progress(...one.scanned) : one.scanned[0] > 0 && bytes(one.scanned[0])),
        "number",
      ],
      ["Rows", (one) => rowCount(one).split(" ")[0], "number"],
      ["Time", ({ seconds }) => duration(seconds), "number"],
      ["", (one) => isUnderWay(one) && button("Cancel", () => cancelQuery(one), { class: "small" })],
    ],
    ({ id }) => id,
    "No queries",
  );
  const chosen = { filter: parameters.get("filter") ?? "", show: parameters.get("show") ?? "All" };
  /** @type {Summary[]} */
  let all = [];
  const draw = () => {
    const wanted = all.filter(
      (one) =>
        KINDS.get(chosen.show)?.(one) && matches(`${one.opening} ${one.user} ${one.id} ${one.session}`, chosen.filter),
    );
    list.show([...wanted.filter(isUnderWay), ...wanted.filter((one) => !isUnderWay(one))]);
  };
  /** @type {(key: keyof typeof chosen) => (value: string) => void} */
  const change = (key) => (value) => {
    chosen[key] = value;
    remember(["queries"], { ...chosen, show: chosen.show === "All" ? null : chosen.show });
    draw();
  };
  const { element: problem, complain } = complaints();
  poll(
    signal,
    1000,
    async () => {
      all = await get(["queries"]);
      draw();
    },
    complain,
  );
  return [
    heading([["Queries"]], viewer.oversees ? "Of every user and client" : "Your own, from every client"),
    html(
      "div",
      "bar",
      filterBox("Filter by text, user or id", chosen.filter, change("filter")),
      choice(
        "Show",
        [...KINDS.keys()].map((kind) => [kind, kind]),
        chosen.show,
        change("show"),
      ),
    ),
    problem,
    list.element,
  ];
}

/** @param {Summary} summary */
function statementLink({ id, opening }) {
  const tokens = tokenize(opening).map((token) => (token.kind === "space" ? { ...token, text: " " } : token));
  return html("a", { class: "first plain", href: link(["queries", id]) }, highlight(tokens));
}
