// The list of completions under the editor's cursor.

import { fill, html, place } from "../lib/dom.js";

/** @import { Suggestion } from "../sql/suggest.js" */

const WIDTH = 400;

/** @param {(text: string) => void} accept */
export function suggestionList(accept) {
  const [options, docs] = [html("ul", { role: "listbox", "aria-label": "Completions" }), html("p")];
  /** @type {(event: Event) => void} */
  const keepFocus = (event) => event.preventDefault();
  const element = html("div", { class: "suggestions", hidden: true, pointerdown: keepFocus }, options, docs);
  /** @type {Suggestion[]} */
  let shown = [];
  let [chosen, takesEnter] = [0, true];

  const close = () => void (element.hidden = true);

  /** @param {number} position */
  function choose(position) {
    chosen = (position + shown.length) % shown.length;
    [...options.children].forEach((option, other) => (option.ariaSelected = String(other === chosen)));
    options.children[chosen].scrollIntoView({ block: "nearest" });
    docs.textContent = shown[chosen].docs ?? "";
  }

  return {
    element,
    close,
    isOpen: () => !element.hidden,
    /**
     * @param {Suggestion[]} suggestions @param {DOMRect} word
     * @param {boolean} isWhole Whether what is typed is one of them already.
     */
    open(suggestions, word, isWhole) {
      [shown, takesEnter, element.hidden] = [suggestions, !isWhole, suggestions.length <= Number(isWhole)];
      if (element.hidden) return;
      fill(
        options,
        shown.map(({ label, kind, text, detail }) =>
          html(
            "li",
            { role: "option", click: () => accept(text) },
            html("b", {}, label),
            html("span", {}, detail),
            html("i", {}, kind),
          ),
        ),
      );
      place(element, { left: Math.min(word.left - 9, innerWidth - WIDTH - 8), top: word.bottom + 4, width: WIDTH });
      choose(0);
    },
    /**
     * Says whether the key was for the list.
     * @param {string} key
     */
    handle(key) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[key];
      if (element.hidden) return false;
      if (step) {
        takesEnter = true;
        choose(chosen + step);
      } else if (key === "Tab" || (key === "Enter" && takesEnter)) accept(shown[chosen].text);
      else if (key === "Escape") close();
      else return false;
      return true;
    },
  };
}
