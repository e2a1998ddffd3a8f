// How the statement that the editor ran has fared: its rows, a chart, its stages and its log.

import { fill, html, refresh } from "../lib/dom.js";
import { bytes, counted, duration } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { closeResult, hasSucceeded, isUnderWay } from "../lib/session.js";
import { chartView } from "./chart.js";
import { dagView } from "./dag.js";
import { button, empty, faultBox, muted, progress, rowCount, stateBadge } from "./parts.js";
import { rowsView } from "./rows.js";

/** @import { Result, Summary } from "../lib/types.js" */

/** @param {string} remark Which of several statements it is. */
export function outcomeView(remark) {
  const [tabs, status, body] = [
    html("div", { class: "tabs", role: "tablist" }),
    html("div", "status"),
    html("div", "stack"),
  ];
  const element = html("div", "stack", html("div", "bar tabbed", tabs, html("span", "grow"), status), body);
  const [dag, log] = [dagView(), html("pre", "log")];
  /** @type {Map<string, HTMLElement>} */
  const made = new Map();
  made.set("Stages", dag.element).set("Log", log);
  /** @type {Result | undefined} */
  let latest;
  let [current, isDownloading] = ["", false];

  return {
    element,
    /** @param {Result} result */
    show(result) {
      latest = result;
      dag.show(result);
      log.textContent = result.details.log.join("\n");
      showStatus(result.summary);
      turnTo(isUnderWay(result.summary) ? current || "Stages" : "Result", result);
    },
    /** A download needs the result to stay, and the end of the session will close it. */
    close: () => latest && !isDownloading && closeResult(latest),
  };

  /** @param {string} name @param {Result} result */
  function turnTo(name, result) {
    const hasRows = hasSucceeded(result.summary) && result.columns.length > 0;
    const hasWarnings = result.details.log.some((line) => line.startsWith("WARN"));
    const names = [!isUnderWay(result.summary) && "Result", hasRows && "Chart", "Stages", "Log"].filter(
      (one) => one !== false,
    );
    refresh(
      tabs,
      names.map((one) =>
        button(one, () => turnTo(one, latest ?? result), {
          role: "tab",
          "aria-selected": String(one === name),
          class: one === "Log" && hasWarnings && "warned",
        }),
      ),
    );
    if (name === current) return;
    current = name;
    const view = made.get(name) ?? (name === "Chart" ? chartView(result) : hasRows ? rows(result) : ending(result));
    made.set(name, view);
    fill(body, view);
  }

  /** @param {Result} result */
  function rows(result) {
    return rowsView(result, { fetched: showStatus, downloading: () => (isDownloading = true) });
  }

  /** @param {Summary} summary */
  function showStatus(summary) {
    const [done, total] = summary.scanned;
    const isReading = isUnderWay(summary) && total > 0;
    refresh(status, [
      muted(remark),
      isReading && progress(done, total),
      muted(isReading ? `${bytes(done)} of ${bytes(total)}` : rowCount(summary)),
      html("span", {}, duration(summary.seconds)),
      html("a", { href: link(["queries", summary.id]), title: "Open this query's page" }, stateBadge(summary)),
    ]);
  }
}

/** @param {Result} result */
function ending({ summary, details }) {
  if (details.error) return faultBox(details.error);
  if (!hasSucceeded(summary)) return empty(summary.state === "cancelled" ? "It was cancelled" : "It ran out of time");
  return empty(summary.rows === null ? "Done" : `Done, with ${counted(summary.rows, "row")} changed`);
}
