// A handle that changes the height of the pane above it.

import { clamp, html, place } from "../lib/dom.js";

/** @param {HTMLElement} pane */
export function divider(pane) {
  /** @type {(height: number) => unknown} */
  const resize = (height) => place(pane, { height: clamp(height, 40, innerHeight - 200) });
  const handle = html("div", {
    class: "divider",
    role: "separator",
    tabindex: 0,
    "aria-label": "Height of the editor",
  });
  handle.onpointerdown = ({ pointerId }) => handle.setPointerCapture(pointerId);
  handle.onpointermove = ({ pointerId, clientY }) =>
    handle.hasPointerCapture(pointerId) && resize(clientY - pane.getBoundingClientRect().top);
  handle.onkeydown = ({ key }) => resize(pane.offsetHeight + ({ ArrowUp: -20, ArrowDown: 20 }[key] ?? 0));
  return handle;
}
