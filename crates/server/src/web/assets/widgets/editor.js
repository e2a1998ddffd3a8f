// A box for HiveQL: a transparent text area, which keeps the browser's own editing, over a coloured copy of its text.

import { fill, html, place } from "../lib/dom.js";
import { highlight } from "../sql/highlight.js";
import { suggest } from "../sql/suggest.js";
import { statementAt, statementsOf, tokenize } from "../sql/tokens.js";
import { suggestionList } from "./suggestions.js";

/** @import { Fault } from "../lib/types.js" */

const LINE_HEIGHT = 20;
const INDENT = "  ";
/** More tokens are shown without colour, so that typing stays quick. */
const MOST_COLOURED = 20_000;

/**
 * @param {string} text
 * @param {{changed: (text: string) => void, database: () => string}} owner
 */
export function editor(text, owner) {
  const plain = { spellcheck: "false", autocapitalize: "off", autocomplete: "off", wrap: "off" };
  const area = html("textarea", { ...plain, "aria-label": "HiveQL", placeholder: "Write HiveQL here", input, keydown });
  const [copy, numbers] = [
    html("pre", { "aria-hidden": "true" }),
    html("pre", { class: "numbers", "aria-hidden": "true" }),
  ];
  const [current, marks] = [html("div", "current"), html("div", "marks")];
  const list = suggestionList(accept);
  const sheet = html("div", "editor-sheet", current, copy, marks, area);
  const element = html("div", { class: "editor", scroll: list.close }, numbers, sheet, list.element);
  area.value = text;
  let [tokens, statements, request, wordStart] = [tokenize(""), statementsOf([]), 0, 0];
  for (const event of ["keyup", "pointerup", "focus"]) area.addEventListener(event, markCurrent);
  for (const event of ["blur", "pointerdown"]) area.addEventListener(event, closeList);
  paint();

  return {
    element,
    focus: () => area.focus(),
    insert,
    showFault,
    /**
     * The statements of the selection, or the one at the cursor, or all.
     * @param {boolean} wantsAll
     */
    chosen(wantsAll) {
      closeList();
      fill(marks);
      const [from, to] = wantsAll ? [0, area.value.length] : [area.selectionStart, area.selectionEnd];
      const found =
        from < to ? statementsOf(tokenize(area.value.slice(from, to))) : [statementAt(statements, from) ?? []].flat();
      const shift = from < to ? from : 0;
      return found.map(({ start, end }) => ({
        start: start + shift,
        text: area.value.slice(start + shift, end + shift),
      }));
    },
  };

  function paint() {
    tokens = tokenize(area.value);
    statements = statementsOf(tokens);
    fill(copy, tokens.length > MOST_COLOURED ? area.value : highlight(tokens), "\n");
    numbers.textContent = area.value
      .split("\n")
      .map((_, line) => line + 1)
      .join("\n");
    fill(marks);
    // The area scrolls only in the moment before its copy has grown.
    area.scrollTo(0, 0);
    markCurrent();
  }

  function markCurrent() {
    const statement = statements.length > 1 ? statementAt(statements, area.selectionStart) : undefined;
    /** @type {(offset: number) => number} */
    const lineOf = (offset) => area.value.slice(0, offset).split("\n").length - 1;
    const [first, end] = statement ? [lineOf(statement.start), lineOf(statement.end) + 1] : [0, 0];
    place(current, { top: first * LINE_HEIGHT, height: (end - first) * LINE_HEIGHT });
  }

  /** @param {InputEvent} event */
  function input({ inputType, data }) {
    paint();
    owner.changed(area.value);
    const goesOn =
      list.isOpen() && inputType === "deleteContentBackward" && /[\w.]/.test(area.value[area.selectionStart - 1] ?? "");
    if (goesOn || (inputType === "insertText" && /^[\w.]$/.test(data ?? ""))) offer();
    else closeList();
  }

  async function offer() {
    const [own, cursor] = [++request, area.selectionStart];
    const { start, suggestions } = await suggest(tokens, cursor, owner.database());
    if (own !== request) return;
    wordStart = start;
    // Enter after a whole word must start a new line.
    const typed = area.value.slice(start, cursor).toLowerCase();
    const isWhole = suggestions.some(({ label }) => label.toLowerCase() === typed);
    list.open(suggestions, boxesOf(start, start + 1)[0] ?? area.getBoundingClientRect(), isWhole);
  }

  function closeList() {
    request++;
    list.close();
  }

  /** @param {string} word */
  function accept(word) {
    area.setSelectionRange(wordStart, area.selectionEnd);
    insert(word);
  }

  /** @param {string} added */
  function insert(added) {
    area.focus();
    // Deprecated, but nothing else edits a text area in a way that can be undone.
    document.execCommand("insertText", false, added);
    closeList();
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const { key, shiftKey, isComposing } = event;
    const hasControl = event.ctrlKey || event.metaKey;
    if (isComposing || event.altKey) return;
    if (!hasControl && list.handle(key)) return event.preventDefault();
    if (/^(Arrow|Home|End|Page)/.test(key)) closeList();
    const isSelecting = area.selectionStart < area.selectionEnd;
    if (hasControl && key === " ") offer();
    else if (hasControl && key === "/") changeLines(toggleComments);
    else if (hasControl) return;
    else if (key === "Escape") area.blur();
    else if (key === "Enter") insert(`\n${/^ */.exec(area.value.slice(lineStart(), area.selectionStart))}`);
    else if (key === "Tab" && shiftKey) changeLines((lines) => lines.map((line) => line.replace(/^ {1,2}/, "")));
    else if (key === "Tab" && isSelecting) changeLines((lines) => lines.map((line) => INDENT + line));
    else if (key === "Tab") insert(INDENT);
    else return;
    event.preventDefault();
  }

  function lineStart() {
    return area.value.slice(0, area.selectionStart).lastIndexOf("\n") + 1;
  }

  /** @param {(lines: string[]) => string[]} change Is given the lines that the selection touches. */
  function changeLines(change) {
    const [start, wasSelecting] = [lineStart(), area.selectionStart < area.selectionEnd];
    const end = `${area.value}\n`.indexOf("\n", area.selectionEnd - Number(wasSelecting));
    const changed = change(area.value.slice(start, end).split("\n")).join("\n");
    area.setSelectionRange(start, end);
    insert(changed);
    if (wasSelecting) area.setSelectionRange(start, start + changed.length);
  }

  /**
   * Where on the screen a part of the text is.
   * @param {number} start @param {number} end
   */
  function boxesOf(start, end) {
    const [range, walker] = [new Range(), document.createTreeWalker(copy, NodeFilter.SHOW_TEXT)];
    for (let passed = 0, node = walker.nextNode(); node && passed < end; node = walker.nextNode()) {
      const length = node.nodeValue?.length ?? 0;
      if (start >= passed && start < passed + length) range.setStart(node, start - passed);
      range.setEnd(node, Math.min(end - passed, length));
      passed += length;
    }
    return [...range.getClientRects()];
  }

  /**
   * Underlines the place of an error, with its message beside the line, unless the statement has been edited since.
   * @param {{start: number, text: string}} statement @param {Fault} fault
   */
  function showFault(statement, { place: span, message, hint }) {
    if (!span || !area.value.startsWith(statement.text, statement.start)) return;
    const start = statement.start + Math.min(span[0], statement.text.length - 1);
    const boxes = boxesOf(start, Math.max(statement.start + span[1], start + 1));
    const lineEnd = `${area.value}\n`.indexOf("\n", start);
    const [origin, last] = [sheet.getBoundingClientRect(), boxesOf(lineEnd - 1, lineEnd)[0]];
    if (!last) return;
    const lines = boxes.map(({ left, top, width, height }) =>
      place(html("div", "squiggle"), { left: left - origin.left, top: top - origin.top, width, height: height + 3 }),
    );
    const note = html("div", "note", hint ?? message.split("\n")[0]);
    fill(marks, lines, place(note, { left: last.right - origin.left + 20, top: last.top - origin.top - 1 }));
    lines[0]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/** @param {string[]} lines */
function toggleComments(lines) {
  const areComments = lines.every((line) => /^\s*--/.test(line));
  return lines.map((line) => (areComments ? line.replace(/-- ?/, "") : `-- ${line}`));
}
