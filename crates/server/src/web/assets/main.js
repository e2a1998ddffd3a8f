// The frame round every page, and which page each address shows.

import { CHOSEN_NAME, get } from "./lib/api.js";
import { fill, html } from "./lib/dom.js";
import { followRoutes, link } from "./lib/routes.js";
import { databasePage, databasesPage } from "./pages/database.js";
import { queriesPage } from "./pages/queries.js";
import { queryPage } from "./pages/query.js";
import { serverPage } from "./pages/server.js";
import { tablePage } from "./pages/table.js";
import { workbench } from "./pages/workbench.js";
import { quoteName } from "./sql/quote.js";
import { loadWords } from "./sql/words.js";
import { goTo, showKeys } from "./widgets/dialogs.js";
import { CONTROL_KEY, button, empty, failure } from "./widgets/parts.js";
import { catalogTree } from "./widgets/tree.js";

/** @import { Route } from "./lib/routes.js" */
/** @import { Viewer } from "./lib/types.js" */

const PAGES = ["Editor", "Tables", "Queries", "Server"];
const THEME = "skep.theme";

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
start().catch((error) => {
  // A name that was chosen while the server had no logins would be refused for ever.
  localStorage.removeItem(CHOSEN_NAME);
  fill(document.body, failure(error));
});

async function start() {
  /** @type {[Viewer, void]} */
  const [viewer] = await Promise.all([get(["viewer"]), loadWords()]);
  const bench = workbench(viewer.user, (database) => tree.reveal(database, []));
  const tree = catalogTree((column) => bench.element.isConnected && bench.insert(quoteName(column)));
  const links = PAGES.map((page) => html("a", { href: link([page.toLowerCase()]) }, page));
  const main = html("main", "stack");
  fill(document.body, topBar(links, viewer), html("div", "frame", tree.element, main));
  addEventListener("keydown", (event) => keydown(event, main));

  followRoutes(async (route) => {
    const [page = "editor", first, second] = route.parts;
    const content = page === "editor" ? bench.element : await contentOf(route, viewer).catch(failure);
    if (route.signal.aborted) return;
    for (const one of links) one.ariaCurrent = one.hash === link([page]) ? "page" : null;
    document.title = `${second ?? first ?? PAGES.find((name) => name.toLowerCase() === page) ?? page} · skep`;
    tree.element.hidden = page !== "editor" && page !== "tables";
    if (!tree.element.hidden) tree.reveal(first ?? bench.database(), route.parts);
    fill(main, content);
    if (page === "editor") bench.enter(route);
  });
}

/** @param {Route} route @param {Viewer} viewer */
async function contentOf(route, viewer) {
  const [page, first, second] = route.parts;
  if (page === "tables") return second ? tablePage(route) : first ? databasePage(first) : databasesPage();
  if (page === "queries") return first ? queryPage(route) : queriesPage(route, viewer);
  return page === "server" ? serverPage(route, viewer) : empty("There is no such page");
}

/** @param {HTMLElement[]} links @param {Viewer} viewer */
function topBar(links, viewer) {
  return html(
    "header",
    "top",
    html(
      "a",
      { class: "brand", href: link(["editor"]) },
      html("img", { src: "icon.svg", alt: "", width: 20, height: 20 }),
      "skep",
    ),
    html("nav", "tabs", links),
    html("span", "grow"),
    button(["Go to…", html("kbd", {}, `${CONTROL_KEY} K`)], () => goTo(PAGES), { class: "go" }),
    button("", switchTheme, { class: "quiet theme", title: "Light or dark", "aria-label": "Light or dark" }),
    button("?", showKeys, { class: "quiet", title: "Keys", "aria-label": "Keys" }),
    viewer.chooses_name
      ? button(viewer.user, () => chooseName(viewer), { class: "quiet user", title: "Change the name" })
      : html("span", "user", viewer.user),
  );
}

/** @param {Viewer} viewer */
function chooseName({ user }) {
  const name = prompt("This server has no logins. Act as:", user)?.trim();
  if (name === undefined) return;
  localStorage.setItem(CHOSEN_NAME, name);
  location.reload();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, dataset.theme);
}

/** @param {KeyboardEvent} event @param {HTMLElement} main */
function keydown(event, main) {
  const { key, target } = event;
  const [hasControl, page] = [event.ctrlKey || event.metaKey, PAGES[Number(key) - 1]];
  const isTyping = target instanceof Element && target.matches("input, textarea, select");
  if (hasControl && key === "k") goTo(PAGES);
  else if (key === "ArrowDown" && target instanceof HTMLInputElement && main.contains(target)) focus(main, "a.first");
  else if (hasControl || event.altKey || isTyping) return;
  else if (page) location.hash = link([page.toLowerCase()]);
  else if (key === "/") focus(main.querySelector("[type=search]") ? main : document.body, "[type=search]");
  else if (key === "?") showKeys();
  else return;
  event.preventDefault();
}

/** @param {HTMLElement} within @param {string} selector */
function focus(within, selector) {
  const found = within.querySelector(selector);
  if (found instanceof HTMLElement) found.focus();
}
