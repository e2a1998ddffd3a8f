// A session on the server, opened when it is first needed and closed with the page.

import { Refusal, get, post, remove } from "./api.js";
import { quoteName } from "../sql/quote.js";

/** @import { Result, Row, Summary } from "./types.js" */

/** @type {(summary: Summary) => boolean} */
export const isUnderWay = ({ state }) => state === "pending" || state === "running";

/** @type {(summary: Summary) => boolean} */
export const hasSucceeded = ({ state }) => state === "finished" || state === "fetching";

/** For what may be gone already, which is as good. */
const ignore = () => {};

/** @type {(result: Result) => Promise<void>} */
export const closeResult = ({ handle }) => remove(["results", handle]).catch(ignore);

/** @type {(summary: Summary) => Promise<void>} */
export const cancelQuery = ({ id }) => post(["queries", id, "cancel"]).catch(ignore);

/** @type {(result: Result, offset: number, count: number) => Promise<{rows: Row[], summary: Summary}>} */
export const fetchRows = ({ handle }, offset, count) => get(["results", handle, "rows"], { offset, count });

export class Session {
  /** @type {Promise<{id: string, handle: string}> | null} */
  #opening = null;
  #closeWithPage = () => this.close();

  /** @param {string} database */
  constructor(database = "default") {
    this.database = database;
  }

  /**
   * Runs a statement until it ends or has its first rows.
   * @param {string} statement
   * @param {(result: Result) => void} [watch] Told how it stands, a few times a second.
   */
  async run(statement, watch) {
    if (!this.#opening) await this.#open();
    try {
      /** @type {Result} */
      let result = await post(["results"], { session: (await this.#opening)?.handle, statement });
      for (watch?.(result); isUnderWay(result.summary); watch?.(result)) result = await get(["results", result.handle]);
      this.database = result.summary.database || this.database;
      return result;
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      // The statement is not sent again, since it may rely on what the session had set.
      this.close();
      throw new Refusal("The session has ended, with its settings and temporary tables. Run again for a new one.", 404);
    }
  }

  /** @param {string} database */
  async use(database) {
    const result = await this.run(`USE ${quoteName(database)}`);
    closeResult(result);
    if (result.details.error) throw new Error(result.details.error.message);
  }

  close() {
    this.#opening?.then(({ id }) => remove(["sessions", id])).catch(ignore);
    this.#opening = null;
    removeEventListener("pagehide", this.#closeWithPage);
  }

  async #open() {
    this.#opening = post(["sessions"]);
    addEventListener("pagehide", this.#closeWithPage);
    await this.#opening.catch((error) => {
      this.close();
      throw error;
    });
    if (this.database !== "default") await this.use(this.database);
  }
}
