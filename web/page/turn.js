// What frames a turn in the log: the user's message before it, and after it what came of it.

import { post } from "./api.js";
import { splitFiles } from "./attachments.js";
import { button, make, present } from "./dom.js";
import { revise } from "./drafts.js";
import { troubleOf } from "./ending.js";
import { go, here, place } from "./place.js";
import { rewind } from "./rewind.js";
import { counted, counts, dollars, dotted, firstLine, typed, visible } from "./words.js";

const REWOUND_KINDS = ["prompt", "plan", "shell", "command"];

/** @param {string} prompt @param {...import("./dom.js").Child} more */
export function message(prompt, ...more) {
  const { words, files } = splitFiles(prompt);
  const folded = files.map(({ name, text }) =>
    make("details", "faint", make("summary", "", visible(name)), make("pre", "", typed(text))),
  );
  return make("div", "prompt", words && make("p", "", typed(words)), ...folded, ...more);
}

/** @param {EventOf<"turn_started">} started */
export function opening(started) {
  const { kind, prompt = "", images } = started;
  if (!prompt && !images) return make("p", "faint", kind === "compact" ? "Summarising…" : "Going on.");
  const text = kind === "shell" ? `!${prompt}` : prompt;
  const facts = dotted([images && counted(images, "image"), kind === "plan" && "Plan only"]);
  const label = `Rewind to before “${firstLine(text)}”`;
  return make(
    "div",
    "opening",
    REWOUND_KINDS.includes(kind) && button("Rewind", () => rewind(started), { className: "quiet", ariaLabel: label }),
    message(text, facts && make("p", "faint", facts)),
  );
}

function carryOut() {
  revise({ plan: false });
  return post(`sessions/${place.session}/messages`, here(), { prompt: "Carry out the plan." });
}

/** @param {TurnEnded} ended @param {string} kind the turn's, so that a plan goes on as one */
export function closing(ended, kind) {
  const trouble = troubleOf(ended);
  const cost = dollars(ended.bill);
  const retry = () => post(`sessions/${place.session}/retry`, here(), { kind: kind === "plan" ? kind : "prompt" });
  const again = ended.ending === "failed" && !ended.cut_off ? "Retry" : "Go on";
  const actions = present([
    ended.ending !== "done" && kind !== "shell" && button(again, retry, { className: "next" }),
    ended.ending === "done" && kind === "plan" && button("Carry out the plan", carryOut, { className: "next" }),
    counts(ended.changes) && button("Review changes", () => go({ view: "review", turn: ended.turn })),
    cost && make("span", "faint", `This turn cost ${cost}.`),
  ]);
  const kindOfBox = trouble.length ? "closing stack card" : "closing stack";
  return make("div", kindOfBox, ...trouble, actions.length && make("div", "row", ...actions));
}
