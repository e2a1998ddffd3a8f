// The editor's page: drafts in tabs, each with what it last ran. It lives on while other pages are shown.

import { catalogEvents, databaseNames, forgetCatalog } from "../lib/catalog.js";
import { fill, html } from "../lib/dom.js";
import { loadDrafts, saveDrafts } from "../lib/drafts.js";
import { link, remember } from "../lib/routes.js";
import { Session, cancelQuery, hasSucceeded } from "../lib/session.js";
import { divider } from "../widgets/divider.js";
import { editor } from "../widgets/editor.js";
import { outcomeView } from "../widgets/outcome.js";
import { CONTROL_KEY, button, choice, empty, failure } from "../widgets/parts.js";

/** @import { Route } from "../lib/routes.js" */
/** @import { Summary } from "../lib/types.js" */

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {ReturnType<typeof editor>} editor
 * @property {HTMLElement} output
 * @property {ReturnType<typeof outcomeView>} [outcome]
 * @property {{isCancelled: boolean, summary?: Summary}} [run] While statements of it are running.
 */

/**
 * @param {string} user Whose drafts the browser keeps.
 * @param {(database: string) => void} used Told when the current database changes.
 */
export function workbench(user, used) {
  const stored = loadDrafts(user);
  const session = new Session(stored.database);
  const drafts = stored.texts.map(newDraft);
  let [current, database] = [drafts[stored.current], session.database];
  const [tabs, actions, picker] = [html("div", "tabs drafts"), html("div", "actions"), html("div")];
  const [top, bottom] = [html("div", "editor-pane"), html("div", "stack")];
  const bar = html("div", "bar tabbed", tabs, html("span", "grow"), picker, actions);
  const element = html("div", "stack", bar, top, divider(top), bottom);
  addEventListener("keydown", keydown);
  addEventListener("beforeunload", (event) => drafts.some((draft) => draft.run) && event.preventDefault());
  catalogEvents.addEventListener("change", drawPicker);
  turnTo(current);
  drawPicker();

  return {
    element,
    database: () => session.database,
    /** @type {(text: string) => void} */
    insert: (text) => current.editor.insert(text),
    /**
     * A link's statement is only put in a draft. It is never run.
     * @param {Route} route
     */
    enter({ parameters }) {
      const text = parameters.get("sql")?.replace(/\r\n?/g, "\n");
      if (text) turnTo(drafts.find((draft) => draft.text === text) ?? add(text));
      remember(["editor"]);
      current.editor.focus();
    },
  };

  /** @param {string} text */
  function newDraft(text) {
    /** @param {string} changed */
    const keep = (changed) => {
      draft.text = changed;
      drawBar();
    };
    const output = html("div", "stack", empty(`${CONTROL_KEY} Enter runs the statement at the cursor`));
    /** @type {Draft} */
    const draft = { text, output, editor: editor(text, { changed: keep, database: () => session.database }) };
    return draft;
  }

  /** @param {string} text */
  function add(text) {
    const draft = newDraft(text);
    if (text && !current.text && !current.outcome) drafts.splice(drafts.indexOf(current), 1);
    drafts.push(draft);
    return draft;
  }

  /** @param {Draft} draft */
  function discard(draft) {
    const position = drafts.indexOf(draft);
    drafts.splice(position, 1);
    cancel(draft);
    draft.outcome?.close();
    turnTo(draft === current ? (drafts[Math.max(position - 1, 0)] ?? add("")) : current);
  }

  /** @param {Draft} draft */
  function turnTo(draft) {
    current = draft;
    fill(top, draft.editor.element);
    fill(bottom, draft.output);
    drawBar();
    draft.editor.focus();
  }

  function drawBar() {
    const items = drafts.map((draft) =>
      html(
        "div",
        { class: draft.run && "busy", "aria-current": draft === current && "true" },
        button(titleOf(draft.text), () => turnTo(draft)),
        button("×", () => discard(draft), { "aria-label": "Close the draft" }),
      ),
    );
    fill(
      tabs,
      items,
      button("+", () => turnTo(add("")), { "aria-label": "New draft" }),
    );
    fill(
      actions,
      html(
        "a",
        {
          class: "button",
          href: link(["editor"], { sql: current.text }),
          title: "Copy a link to this text",
          click: copyLink,
        },
        "Link",
      ),
      button("Run all", () => run(current, true), {
        disabled: Boolean(current.run),
        title: `${CONTROL_KEY} Shift Enter`,
      }),
      current.run
        ? button("Cancel", () => cancel(current), { class: "danger", title: `${CONTROL_KEY} .` })
        : button("Run", () => run(current, false), { class: "primary", title: `${CONTROL_KEY} Enter` }),
    );
    const texts = drafts.map(({ text }) => text);
    saveDrafts(user, { texts, current: drafts.indexOf(current), database: session.database });
  }

  async function drawPicker() {
    const names = [...(await databaseNames().catch(() => []))];
    if (database !== session.database) used((database = session.database));
    // One that was remembered may have been dropped since.
    if (!names.includes(session.database)) names.push(session.database);
    fill(
      picker,
      choice(
        "Database",
        names.map((name) => [name, name]),
        session.database,
        async (name) => {
          await session.use(name).catch((error) => fill(current.output, failure(error)));
          drawBar();
          drawPicker();
        },
      ),
    );
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (!element.isConnected || document.querySelector("dialog") || !(event.ctrlKey || event.metaKey)) return;
    if (event.key === "Enter") run(current, event.shiftKey);
    else if (event.key === ".") cancel(current);
    else return;
    event.preventDefault();
  }

  /**
   * Runs statements in turn, until one does not succeed.
   * @param {Draft} draft @param {boolean} wantsAll
   */
  async function run(draft, wantsAll) {
    const statements = draft.editor.chosen(wantsAll);
    if (draft.run || statements.length === 0) return;
    /** @type {NonNullable<Draft["run"]>} */
    const own = (draft.run = { isCancelled: false });
    drawBar();
    draft.editor.focus();
    try {
      for (const [position, statement] of statements.entries()) {
        draft.outcome?.close();
        const outcome = (draft.outcome = outcomeView(
          statements.length > 1 ? `Statement ${position + 1} of ${statements.length}` : "",
        ));
        const { summary, details } = await session.run(statement.text.replaceAll("\\;", ";"), (result) => {
          if (!outcome.element.parentNode) fill(draft.output, outcome.element);
          outcome.show(result);
          own.summary = result.summary;
          if (own.isCancelled && result.summary.state !== "cancelled") cancelQuery(result.summary);
        });
        if (details.error) draft.editor.showFault(statement, details.error);
        if (!hasSucceeded(summary) || own.isCancelled) break;
      }
    } catch (error) {
      fill(draft.output, failure(error));
    }
    draft.run = undefined;
    drawBar();
    if (statements.some(({ text }) => /^(create|drop|alter|import)\b/i.test(text))) forgetCatalog();
    else drawPicker();
  }
}

/** @param {Draft} draft */
function cancel({ run }) {
  if (!run) return;
  run.isCancelled = true;
  if (run.summary) cancelQuery(run.summary);
}

/**
 * The comment that a draft starts with, or the first table that it reads.
 * @param {string} text
 */
function titleOf(text) {
  const head = text.slice(0, 4000);
  return (
    (/^\s*--\s*(\S.*)/.exec(head) ?? /\bfrom\s+([\w.`]+)(?![\w.`]*\s*\))/i.exec(head))?.[1].replaceAll("`", "") ??
    "Untitled"
  );
}

/** @param {MouseEvent} event */
async function copyLink(event) {
  event.preventDefault();
  const anchor = event.currentTarget;
  if (!(anchor instanceof HTMLAnchorElement)) return;
  await navigator.clipboard.writeText(anchor.href);
  anchor.textContent = "Copied";
}
