// What ran or failed while nobody was looking.

import { get, post } from "./api.js";
import { button, fill, find, make, onClick, setText } from "./dom.js";
import { stateOf, troubleOf } from "./ending.js";
import { Prose } from "./markdown.js";
import { go, place } from "./place.js";
import { counts, dollars, dotted, moment, relative, titleOf, typed, visible } from "./words.js";

const earlier = find("#read-too", HTMLInputElement);
const markRead = find("#mark-read", HTMLButtonElement);

/** @param {InboxEntry} entry */
function entryCard({ time, seen, session, workspace = "", remote, title, text, ended }) {
  const state = session ? stateOf(ended) : "notice";
  const changed = counts(ended.changes);
  const facts = [
    remote ? `${remote}:${workspace}` : relative(workspace),
    moment(time),
    dollars(ended.bill),
    seen && "read",
  ];
  const local = session && !remote;
  return make(
    "li",
    "card stack",
    make(
      "div",
      "row",
      make("span", `badge ${state}`, state),
      make("h3", "grow", session ? titleOf({ title }) : "From a schedule"),
      local && changed && button("Review changes", () => go({ workspace, session, view: "review", turn: ended.turn })),
      local && button("Open", () => go({ workspace, session }), { ariaLabel: `Open ${titleOf({ title })}` }),
    ),
    make("p", "faint", visible(dotted(facts))),
    text && make("pre", "", typed(text)),
    ended.answer && new Prose().add(ended.answer).paint().element,
    ...(session ? troubleOf(ended) : []),
  );
}

export async function refreshInbox() {
  const all = earlier.checked && place.view === "inbox";
  /** @type {InboxEntry[]} */
  let entries = [];
  let more = 0;
  do {
    const page = await get("inbox", { all, after: more });
    entries = entries.concat(page.entries);
    more = page.more;
  } while (more);

  const unread = entries.filter(({ seen }) => !seen);
  setText(find("#unread", HTMLElement), unread.length ? String(unread.length) : "");
  if (place.view !== "inbox") return;
  markRead.hidden = !unread.length;
  onClick(markRead, () => post("inbox/seen", {}, { id: unread.at(-1)?.id }));
  fill(find("#entries", HTMLElement), entries.reverse(), entryCard);
}

earlier.onchange = refreshInbox;
