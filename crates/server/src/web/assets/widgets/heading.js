// The top of a page.

import { html } from "../lib/dom.js";
import { link } from "../lib/routes.js";
import { muted } from "./parts.js";

/**
 * @param {[string, string[]?][]} trail Names, each but the last with the path that it leads to.
 * @param {string | null} [remark]
 * @param {HTMLElement[]} actions
 */
export function heading(trail, remark, ...actions) {
  const steps = trail.map(([name, path]) => (path ? html("a", { href: link(path) }, name) : html("span", {}, name)));
  return html("header", "heading", html("h1", {}, steps), remark && muted(remark), html("span", "grow"), actions);
}
