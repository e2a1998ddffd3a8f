// Small pieces that several pages use.

import { messageOf } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { counted } from "../lib/format.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Fault, Summary } from "../lib/types.js" */

export const CONTROL_KEY = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

/** @type {(label: Child | Child[], click: () => unknown, attributes?: import("../lib/dom.js").Attributes) => HTMLButtonElement} */
export const button = (label, click, attributes) => html("button", { type: "button", click, ...attributes }, label);

/** @type {(text: string) => HTMLElement} */
export const empty = (text) => html("p", "empty", text);

/** @type {(text: string) => HTMLElement} */
export const muted = (text) => html("span", "muted", text);

/** @type {(summary: Summary) => HTMLElement} */
export const stateBadge = ({ state }) => html("span", `state ${state}`, state.replace("_", " "));

/** @type {(summary: Summary) => string} */
export const rowCount = ({ rows, is_whole }) =>
  rows === null ? "" : counted(rows, "row").replace(" ", is_whole ? " " : "+ ");

/** @type {(done: number, total: number) => HTMLElement} */
export const progress = (done, total) => html("progress", { value: done, max: Math.max(total, 1) });

/** @param {Pick<Fault, "message"> & Partial<Fault>} fault */
export function faultBox({ message, hint, code }) {
  const title = html("strong", {}, code ? `Error ${code}` : "Error");
  return html(
    "div",
    { class: "fault", role: "alert" },
    title,
    html("p", {}, message),
    hint && html("p", "muted", hint),
  );
}

/** @type {(error: unknown) => HTMLElement} */
export const failure = (error) => faultBox({ message: messageOf(error) });

/** A place for why a view that keeps itself current could not, and the function that fills it. */
export function complaints() {
  const element = html("div");
  /** @param {string | null} message */
  const complain = (message) => {
    if (message !== element.querySelector("p")?.textContent) fill(element, message && faultBox({ message }));
  };
  return { element, complain };
}

/**
 * An element that is filled when its content arrives.
 * @param {Promise<Child | Child[]>} content
 */
export function later(content, className = "stack") {
  const element = html("div", className, html("p", "empty late", "Loading…"));
  content.catch(failure).then((children) => fill(element, children));
  return element;
}

/**
 * Labelled values. Those that are empty are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs, className = "facts") {
  const filled = pairs.filter(([, value]) => value);
  return html(
    "dl",
    className,
    filled.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

/**
 * The box that `/` goes to.
 * @param {string} label @param {string} value @param {(value: string) => void} change
 */
export function filterBox(label, value, change) {
  const input = html("input", { type: "search", placeholder: label, "aria-label": label, value, spellcheck: "false" });
  input.addEventListener("input", () => change(input.value));
  return input;
}

/** @type {(text: string, filter: string) => boolean} */
export const matches = (text, filter) => text.toLowerCase().includes(filter.trim().toLowerCase());

/**
 * @param {string} label @param {[string, string][]} options Values, and what to show for them.
 * @param {string} chosen @param {(value: string) => void} change
 */
export function choice(label, options, chosen, change) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  const select = html("select", { "aria-label": label }, items);
  select.addEventListener("change", () => change(select.value));
  return html("label", "choice", muted(label), select);
}

/**
 * Lets the up and down keys go through the elements that `selector` finds.
 * @param {HTMLElement} container @param {string} selector
 */
export function walkWithArrows(container, selector) {
  container.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const items = [...container.querySelectorAll(selector)];
    const next = items[items.findIndex((item) => item === document.activeElement) + step];
    if (next instanceof HTMLElement) next.focus();
    event.preventDefault();
  });
}
