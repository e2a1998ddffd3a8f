// Each view has an address after the `#`. None of them changes anything by being opened.

import { address } from "./api.js";

/** @typedef {{parts: string[], parameters: URLSearchParams, signal: AbortSignal}} Route */

/** @type {typeof address} */
export const link = (parts, parameters) => `#/${address(parts, parameters)}`;

/**
 * Changes the address without showing the view again.
 * @param {Parameters<typeof address>} target
 */
export function remember(...target) {
  history.replaceState(null, "", link(...target));
}

/**
 * Calls `show` now and at each change. A route's signal aborts when it is left.
 * @param {(route: Route) => void} show
 */
export function followRoutes(show) {
  let current = new AbortController();
  const follow = () => {
    current.abort();
    current = new AbortController();
    const [path, ...search] = location.hash.slice(2).split("?");
    const parts = path.split("/").filter(Boolean).map(decode);
    show({ parts, parameters: new URLSearchParams(search.join("?")), signal: current.signal });
  };
  addEventListener("hashchange", follow);
  follow();
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
