// Where the reader is. The browser's history holds it, so Back and a reload work, and the address tells nothing.

/**
 * @typedef {object} Place
 * @property {string} workspace
 * @property {string} session empty until a new conversation's first message
 * @property {string} view the id of the section that is shown
 * @property {number} [turn] that is under review
 * @property {number} [seq] an event to bring into view
 */

/** @type {Place} */
export let place = { workspace: "", session: "", view: "talk" };

/** @type {((from: Place) => unknown)[]} */
const listeners = [];

/** @param {(from: Place) => unknown} listener */
export const onArrival = (listener) => listeners.push(listener);

/** @param {Place} to */
function arrive(to) {
  const from = place;
  place = to;
  for (const listener of listeners) listener(from);
}

/** @param {Partial<Place>} changes @param {"pushState" | "replaceState"} how */
export function go(changes, how = "pushState") {
  const to = { workspace: place.workspace, session: place.session, view: "talk", ...changes };
  history[how]({ ...to, seq: undefined }, "");
  arrive(to);
}

/** The query that names the workspace. */
export const here = () => ({ workspace: place.workspace });

/** Whether the view is about the conversation. */
export const inConversation = () => ["talk", "review", "timeline"].includes(place.view);

addEventListener("popstate", ({ state }) => state && arrive(state));
