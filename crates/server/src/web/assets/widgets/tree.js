// The side panel: databases, their tables, and those tables' columns.

import { catalogEvents, columnsOf, databaseNames, forgetCatalog, tableNames } from "../lib/catalog.js";
import { fill, html } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { messageOf } from "../lib/api.js";
import { button, filterBox, matches, muted, walkWithArrows } from "./parts.js";

const MOST_CHILDREN = 300;

/** @param {(column: string) => void} pickColumn */
export function catalogTree(pickColumn) {
  const root = html("div", "tree");
  const opened = new Set();
  let [filter, drawing, current] = ["", 0, ""];
  const search = filterBox("Filter tables", "", (value) => {
    filter = value;
    draw();
  });
  const reload = button("↻", forgetCatalog, {
    class: "quiet",
    title: "Read the catalog again",
    "aria-label": "Reload",
  });
  const element = html("nav", { class: "side", "aria-label": "Catalog" }, html("div", "bar", search, reload), root);
  walkWithArrows(element, ".item > :last-child:is(a, button)");
  catalogEvents.addEventListener("change", draw);

  return {
    element,
    /** @param {string} database @param {string[]} path Of the page that is shown. */
    reveal(database, path) {
      current = link(path.slice(0, 3));
      opened.add(link(["tables", database]));
      draw();
    },
  };

  async function draw() {
    const own = ++drawing;
    const items = await children(async () =>
      (await Promise.all((await databaseNames()).map(databaseBranch))).filter((item) => !!item),
    );
    if (own !== drawing) return;
    const focused =
      root.contains(document.activeElement) && document.activeElement?.closest(".item")?.querySelector("a")?.hash;
    fill(root, items);
    if (focused) [...root.querySelectorAll("a")].find(({ hash }) => hash === focused)?.focus();
  }

  /** @param {string} name */
  async function databaseBranch(name) {
    const tables = async () => (await tableNames(name)).filter((one) => matches(`${name}.${one}`, filter));
    if (filter && (await tables().catch(() => [])).length === 0) return null;
    return branch([name], Boolean(filter), async () =>
      capped(await tables(), (one) => branch([name, one], false, () => columns(name, one))),
    );
  }

  /** @param {string} owner @param {string} table */
  async function columns(owner, table) {
    return capped(await columnsOf(owner, table), ({ name, type }) =>
      html(
        "li",
        "item column",
        button([html("span", {}, name), muted(type)], () => pickColumn(name), { title: `${name} ${type}` }),
      ),
    );
  }

  /** @param {string[]} path @param {boolean} mustOpen @param {() => Promise<HTMLElement[]>} load */
  async function branch(path, mustOpen, load) {
    const href = link(["tables", ...path]);
    const [name, isOpen] = [path[path.length - 1], mustOpen || opened.has(href)];
    /** @param {boolean} wanted */
    const open = (wanted) => {
      opened[wanted ? "add" : "delete"](href);
      draw();
    };
    /** @type {(event: KeyboardEvent) => unknown} */
    const keydown = ({ key }) => (key === "ArrowRight" || key === "ArrowLeft") && open(key === "ArrowRight");
    const toggle = button(null, () => open(!isOpen), {
      class: "toggle",
      tabindex: -1,
      "aria-expanded": String(isOpen),
      "aria-label": `Expand ${name}`,
    });
    const label = html("a", { href, keydown, title: name, "aria-current": href === current && "page" }, name);
    return html("li", {}, html("div", `item depth-${path.length}`, toggle, label), isOpen && (await children(load)));
  }
}

/** @param {() => Promise<HTMLElement[]>} load */
async function children(load) {
  const items = await load().catch((error) => [remark(messageOf(error))]);
  return html("ul", {}, items.length ? items : remark("Nothing"));
}

/**
 * @template Item
 * @param {Item[]} items @param {(item: Item) => HTMLElement | Promise<HTMLElement>} make
 */
async function capped(items, make) {
  const made = await Promise.all(items.slice(0, MOST_CHILDREN).map(make));
  return items.length > MOST_CHILDREN ? [...made, remark(`${count(items.length - MOST_CHILDREN)} more`)] : made;
}

/** @type {(text: string) => HTMLElement} */
const remark = (text) => html("li", "remark muted", text);
