// One statement, running or past, with the picture of its stages.

import { get, poll } from "../lib/api.js";
import { html, refresh } from "../lib/dom.js";
import { bytes, duration, moment } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { cancelQuery, isUnderWay } from "../lib/session.js";
import { sqlBlock } from "../sql/highlight.js";
import { dagView } from "../widgets/dag.js";
import { heading } from "../widgets/heading.js";
import { button, complaints, facts, faultBox, rowCount, stateBadge } from "../widgets/parts.js";

/** @param {import("../lib/routes.js").Route} route */
export function queryPage({ parts: [, id], signal }) {
  const [top, dag, log] = [html("div"), dagView(), html("pre", "log")];
  const rest = html(
    "div",
    { class: "stack", hidden: true },
    dag.element,
    html("details", {}, html("summary", {}, "Log"), log),
  );
  const { element: problem, complain } = complaints();
  poll(
    signal,
    400,
    async () => {
      /** @type {import("../lib/types.js").Query} */
      const query = await get(["queries", id]);
      const { summary, details } = query;
      const isOpen = isUnderWay(summary) || summary.state === "fetching";
      const [done, total] = summary.scanned;
      const actions = [
        html("a", { class: "button", href: link(["editor"], { sql: details.statement }) }, "Edit"),
        ...(isOpen ? [button("Cancel", () => cancelQuery(summary), { class: "danger" })] : []),
      ];
      refresh(top, [
        heading([["Queries", ["queries"]], [`skep_${summary.id}`]], null, ...actions),
        facts([
          ["State", stateBadge(summary)],
          ["Time", duration(summary.seconds)],
          ["Result", rowCount(summary)],
          ["Read", total > 0 && (done < total ? `${bytes(done)} of ${bytes(total)}` : bytes(done))],
          ["Started", moment(summary.started)],
          ["User", summary.user],
          ["Database", summary.database],
          ["Session", html("a", { href: link(["queries"], { filter: summary.session }) }, summary.session.slice(0, 8))],
        ]),
        sqlBlock(details.statement),
        details.error && faultBox(details.error),
      ]);
      rest.hidden = false;
      log.textContent = details.log.join("\n");
      dag.show(query);
      return !isOpen;
    },
    complain,
  );
  return [problem, top, rest];
}
