// The workspaces and their conversations: the menu, and the heading of the one that is shown.

import { get, remove } from "./api.js";
import { button, fill, find, make, onClick, setText } from "./dom.js";
import { ask } from "./notices.js";
import { go, inConversation, onArrival, place } from "./place.js";
import { lastName, moment, relative, setHome, titleOf } from "./words.js";

const LISTED_AT_FIRST = 8;
const LISTED_MORE = 50;
const MAX_LISTED = 1000;

/** @type {Workspace[]} the served folder first */
export let workspaces = [];
/** @type {Map<string, Session>} */
export let sessions = new Map();
/** @type {Map<string, number>} by workspace, once the reader has asked for more */
const listed = new Map();

/** @param {Session} session @param {Partial<import("./place.js").Place>} more */
export const open = ({ workspace, id }, more = {}) => go({ workspace, session: id, ...more });

/** @param {HTMLSelectElement} select @param {string} chosen */
export function offerWorkspaces(select, chosen) {
  const paths = workspaces.map(({ path }) => path);
  fill(select, paths, (path) => new Option(relative(path), path));
  select.value = chosen;
}

/** @param {{id: string, workspace: string, title: string, state: string, time: string}} row */
function sessionRow({ id, workspace, title, state, time }) {
  const entry = button(make("span", "grow clipped", title), () => go({ workspace, session: id }), { title, value: id });
  entry.append(state ? make("span", `badge ${state}`, state) : make("span", "faint", time));
  return make("li", "", entry);
}

/** @param {string} path */
function group(path) {
  const name = lastName(path);
  const start = () => go({ workspace: path, session: "" });
  const showMore = () => {
    listed.set(path, (listed.get(path) ?? LISTED_AT_FIRST) + LISTED_MORE);
    return refreshWorkspaces();
  };
  return make(
    "li",
    "",
    make(
      "div",
      "row",
      make("h2", { className: "grow clipped", title: relative(path) }, name),
      button("New", start, { className: "quiet", ariaLabel: `New conversation in ${name}` }),
    ),
    make("ul"),
    button("Show more", showMore, { className: "quiet more", ariaLabel: `Show more in ${name}` }),
  );
}

function drawHeading() {
  const session = sessions.get(place.session);
  const tier = session && !session.isolated ? `Not sandboxed (${session.tier})` : "";
  setText(find("#title", HTMLElement), session ? titleOf(session) : "New conversation");
  setText(find("#workspace", HTMLElement), relative(place.workspace));
  setText(find("#tier", HTMLElement), tier);
  find("#delete", HTMLElement).hidden = !session;
}

function draw() {
  const groups = find("#workspaces", HTMLElement);
  const paths = workspaces.map(({ path }) => path);
  fill(groups, paths, group);
  workspaces.forEach(({ path, sessions: all }, index) => {
    const [, list, more] = /** @type {HTMLElement[]} */ ([...groups.children[index].children]);
    const count = listed.get(path) ?? LISTED_AT_FIRST;
    const shown = all.filter(({ id, running }, nth) => nth < count || running || id === place.session);
    const rows = shown.map((session) => ({
      id: session.id,
      workspace: path,
      title: titleOf(session),
      state: session.waiting ? "asks" : session.running ? "working" : "",
      time: moment(session.updated).split(",")[0],
    }));
    fill(list, rows, sessionRow);
    more.hidden = shown.length === all.length;
    for (const entry of list.querySelectorAll("button")) {
      entry.ariaCurrent = entry.value === place.session && inConversation() ? "page" : null;
    }
  });
  drawHeading();
}

/** One more than is listed, to know whether there are more. The one that is shown may be older than all of them. */
export async function refreshWorkspaces() {
  const { workspace, session } = place;
  const listing = await get("workspaces", {
    limit: Math.min(Math.max(LISTED_AT_FIRST, ...listed.values()) + 1, MAX_LISTED),
  });
  /** @type {Session[] | undefined} */
  const beside = listing.workspaces.find((/** @type {Workspace} */ { path }) => path === workspace)?.sessions;
  if (session && beside && !beside.some(({ id }) => id === session)) {
    const old = await get(`sessions/${session}`, { workspace }).catch(() => null);
    if (old?.turns) beside.push(old);
  }
  setHome(listing.home);
  workspaces = listing.workspaces;
  sessions = new Map(workspaces.flatMap((workspace) => workspace.sessions.map((session) => [session.id, session])));
  if (place.workspace) draw();
}

onArrival(draw);
onClick(find("#delete", HTMLElement), async () => {
  const { workspace, session } = place;
  const remark = make("p", "", "Its messages go for good. What it did to files stays, and can still be undone.");
  if (!(await ask(`Delete “${titleOf(sessions.get(session))}”?`, [remark], [["Delete", true]]))) return;
  await remove(`sessions/${session}`, { workspace });
  if (place.session === session) go({ session: "" }, "replaceState");
});
