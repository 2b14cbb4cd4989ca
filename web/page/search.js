// Search in all conversations.

import { get } from "./api.js";
import { button, fill, find, make, setText } from "./dom.js";
import { go, onArrival, place } from "./place.js";
import { counted, dotted, lastName, moment, titleOf, visible } from "./words.js";
import { open } from "./workspaces.js";

const field = find("#search-text", HTMLInputElement);

let latest = 0;

/** @param {string} text */
const oneLine = (text) => visible(text.replace(/\s+/g, " "));

/** @param {Hit} hit */
function hitRow({ session, seq, before, match, after }) {
  return make(
    "li",
    "card stack",
    make(
      "div",
      "row",
      button(titleOf(session), () => open(session, { seq }), { className: "link" }),
      make("span", "faint", dotted([lastName(session.workspace), moment(session.updated)])),
    ),
    make("p", "", oneLine(before), make("mark", "", oneLine(match)), oneLine(after)),
  );
}

async function search() {
  const text = field.value.trim();
  const summary = find("#search-summary", HTMLElement);
  const number = ++latest;
  setText(summary, "Searching…");
  /** @type {{hits: Hit[], cut: boolean}} */
  const { hits, cut } = text ? await get("search", { text }) : { hits: [], cut: false };
  if (number !== latest) return;
  const count = `${cut ? "The latest " : ""}${counted(hits.length, "result")} for “${visible(text)}”.`;
  setText(summary, text ? count : "Type what to look for in the search box.");
  fill(find("#hits", HTMLElement), hits, hitRow);
}

onArrival(() => place.view === "search" && search());
find("#searcher", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  go({ view: "search" }, place.view === "search" ? "replaceState" : "pushState");
};
