// Calls to the server.

/** On a server without logins, a user is whoever this says. */
export const CHOSEN_NAME = "skep.user";

export class Refusal extends Error {
  /** @param {string} message @param {number} status Zero if there was no answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Joins the parts of a path, each escaped, and the parameters that have a value.
 * @param {string[]} parts
 * @param {Record<string, string | number | null | undefined>} [parameters]
 */
export function address(parts, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return parts.map(encodeURIComponent).join("/") + (search && `?${search}`);
}

/** @type {(parts: string[], parameters?: Parameters<typeof address>[1]) => Promise<any>} */
export const get = (parts, parameters) => call("GET", address(parts, parameters));

/** @type {(parts: string[], body?: object) => Promise<any>} */
export const post = (parts, body) => call("POST", address(parts), body);

/** @type {(parts: string[]) => Promise<any>} */
export const remove = (parts) => call("DELETE", address(parts));

/** @param {string} method @param {string} path @param {object} [body] */
async function call(method, path, body) {
  const headers = new Headers(body && { "content-type": "application/json" });
  const name = localStorage.getItem(CHOSEN_NAME);
  if (name) headers.set("authorization", `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${name}:`)))}`);
  // A page that is being closed must still be able to close its session.
  const request = { method, headers, body: body && JSON.stringify(body), keepalive: method === "DELETE" };
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), request).catch(() => {
    throw new Refusal("The server does not answer", 0);
  });
  if (response.ok) return response.json();
  const isOurs = response.headers.get("content-type") === "application/json";
  throw new Refusal(isOurs ? (await response.json()).error : (await response.text()).trim(), response.status);
}

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Calls `step` again and again while the page is in sight, until it gives true or `signal` aborts.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 * @param {() => Promise<boolean | void>} step
 * @param {(message: string | null) => void} complain Told after each step why it failed, or null.
 */
export async function poll(signal, milliseconds, step, complain) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    try {
      const isDone = (isFirst || !document.hidden) && (await step());
      complain(null);
      if (isDone) return;
    } catch (error) {
      complain(messageOf(error));
      if (error instanceof Refusal && error.status === 404) return;
    }
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
