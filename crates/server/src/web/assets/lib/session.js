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
    try {
      const { handle } = await (this.#opening ??= this.#open());
      return await this.#runIn(handle, statement, watch);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      // The statement is not sent again, since it may rely on what the session had set.
      this.close();
      throw new Refusal("The session has ended, with its settings and temporary tables. Run again for a new one.", 404);
    }
  }

  /** @param {string} database */
  async use(database) {
    check(await this.run(`USE ${quoteName(database)}`));
  }

  close() {
    this.#opening?.then(({ id }) => remove(["sessions", id])).catch(ignore);
    this.#opening = null;
    removeEventListener("pagehide", this.#closeWithPage);
  }

  async #open() {
    addEventListener("pagehide", this.#closeWithPage);
    /** @type {{id: string, handle: string} | undefined} */
    let opened;
    try {
      opened = /** @type {{id: string, handle: string}} */ (await post(["sessions"]));
      if (this.database !== "default") check(await this.#runIn(opened.handle, `USE ${quoteName(this.database)}`));
      return opened;
    } catch (error) {
      if (opened) remove(["sessions", opened.id]).catch(ignore);
      this.close();
      throw error;
    }
  }

  /** @param {string} session @param {string} statement @param {(result: Result) => void} [watch] */
  async #runIn(session, statement, watch) {
    /** @type {Result} */
    let result = await post(["results"], { session, statement });
    watch?.(result);
    while (isUnderWay(result.summary)) {
      result = await get(["results", result.handle]);
      watch?.(result);
    }
    this.database = result.summary.database || this.database;
    return result;
  }
}

/** @param {Result} result Of a statement that has no rows to give. */
function check(result) {
  closeResult(result);
  if (result.details.error) throw new Error(result.details.error.message);
}
