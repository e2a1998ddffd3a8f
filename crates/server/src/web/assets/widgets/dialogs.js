// The two dialogs: going to a table or page by its name, and the list of keys.

import { databaseNames, tableNames } from "../lib/catalog.js";
import { fill, html } from "../lib/dom.js";
import { link } from "../lib/routes.js";
import { CONTROL_KEY, facts, filterBox, matches, muted, walkWithArrows } from "./parts.js";

const MOST_FOUND = 12;
const KEYS = [
  ["Run the selection, or the statement at the cursor", `${CONTROL_KEY} Enter`],
  ["Run every statement", `${CONTROL_KEY} Shift Enter`],
  ["Cancel", `${CONTROL_KEY} .`],
  ["Complete", "Ctrl Space"],
  ["Comment lines out, or in", `${CONTROL_KEY} /`],
  ["Leave the editor", "Esc"],
  ["Go to a table or page", `${CONTROL_KEY} K`],
  ["Go to the editor, tables, queries or server", "1 2 3 4"],
  ["Filter the list", "/"],
  ["Copy the chosen cell", `${CONTROL_KEY} C`],
];

/** @param {string} label @param {HTMLElement[]} children */
function openDialog(label, ...children) {
  if (document.querySelector("dialog")) return;
  /** @type {(event: Event) => unknown} */
  const click = ({ target }) =>
    (target === dialog || (target instanceof Element && target.closest("a"))) && dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { "aria-label": label, close: () => dialog.remove(), click },
    html("div", {}, children),
  );
  document.body.append(dialog);
  walkWithArrows(dialog, "input, a");
  dialog.showModal();
}

export function showKeys() {
  openDialog(
    "Keys",
    html("h2", {}, "Keys"),
    facts(
      KEYS.map(([job, keys]) => [job, html("kbd", {}, keys)]),
      "keys",
    ),
  );
}

/** @param {string[]} pages */
export async function goTo(pages) {
  const targets = pages.map((page) => ({ name: page, kind: "page", path: [page.toLowerCase()] }));
  const [found, search] = [html("div", "found"), filterBox("Go to a table or page", "", draw)];
  search.addEventListener("keydown", (event) => {
    // A search box would take the first Escape for itself.
    if (event.key === "Escape") search.closest("dialog")?.close();
    if (event.key !== "Enter") return;
    event.preventDefault();
    found.querySelector("a")?.click();
  });
  openDialog("Go to", search, found);
  draw();
  for (const database of await databaseNames().catch(() => [])) {
    if (!found.isConnected) return;
    targets.push({ name: database, kind: "database", path: ["tables", database] });
    for (const table of await tableNames(database).catch(() => [])) {
      targets.push({ name: `${database}.${table}`, kind: "table", path: ["tables", database, table] });
    }
    draw();
  }

  function draw() {
    const fitting = targets.filter(({ name }) => search.value.split(" ").every((word) => matches(name, word)));
    if (search.value) fitting.sort((a, b) => a.name.length - b.name.length);
    fill(
      found,
      fitting.slice(0, MOST_FOUND).map(({ name, kind, path }) => html("a", { href: link(path) }, name, muted(kind))),
    );
  }
}
