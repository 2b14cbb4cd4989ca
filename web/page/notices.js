// How the page itself speaks: of a problem, of an outcome, and to ask.

import { button, find, make } from "./dom.js";
import { onArrival } from "./place.js";
import { reasonOf } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

const problem = find("#problem", HTMLElement);
const outcome = find("#outcome", HTMLElement);
export const dialog = find("dialog", HTMLDialogElement);

/** Answers the dialog that is open. @type {(value?: unknown) => void} */
let settle = () => {};

/** @param {HTMLElement} notice @param {Child[]} parts */
function show(notice, parts) {
  const dismiss = button("×", () => notice.replaceChildren(), { className: "quiet", ariaLabel: "Dismiss" });
  notice.replaceChildren(make("div", "stack", ...parts), dismiss);
}

/** @param {unknown} error */
export const complain = (error) => show(problem, [make("p", "", reasonOf(error))]);

export const clearProblem = () => problem.replaceChildren();

/** It takes the focus from the button that was pressed, which may be gone. @param {...Child} parts */
export function tell(...parts) {
  clearProblem();
  show(outcome, parts);
  outcome.focus();
}

export const clearOutcome = () => outcome.replaceChildren();

/**
 * Cancel has the focus, and gives undefined.
 * @template Answer
 * @param {string} title @param {Child[]} parts @param {[label: string, answer: Answer][]} choices
 * @returns {Promise<Answer | undefined>}
 */
export function ask(title, parts, choices = [], cancel = "Cancel") {
  return new Promise((answer) => {
    /** @param {string} label @param {Answer} [value] */
    const choice = (label, value) => button(label, () => settle(value));
    settle();
    settle = (value) => {
      dialog.close();
      answer(/** @type {Answer} */ (value));
    };
    const way = choice(cancel);
    dialog.replaceChildren(
      make("h2", { id: "dialog-title" }, title),
      make("div", { className: "stack", tabIndex: 0 }, ...parts),
      make("div", "row", way, ...choices.map(([label, value]) => choice(label, value))),
    );
    dialog.showModal();
    way.focus();
  });
}

dialog.oncancel = () => settle();
onArrival(() => settle());
onArrival(clearOutcome);

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
