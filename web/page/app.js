// The page: starting it, showing a view, and reading all anew whenever hands says that something has changed.

import { Events, Refusal, signIn } from "./api.js";
import { refreshApprovals } from "./approvals.js";
import "./composer.js";
import { find, isTouchScreen, onClick, setText } from "./dom.js";
import { prompt } from "./drafts.js";
import { refreshGrants } from "./grants.js";
import { refreshInbox } from "./inbox.js";
import { go, inConversation, onArrival, place } from "./place.js";
import { refreshReview } from "./review.js";
import { refreshSchedules } from "./schedules.js";
import "./search.js";
import { events, refreshJobs } from "./talk.js";
import { refreshTimeline } from "./timeline.js";
import { reasonOf } from "./words.js";
import { refreshWorkspaces, sessions, workspaces } from "./workspaces.js";

// Between two readings, so that a few tabs stay within the server's rate while a task is busy.
const REST_MS = 300;
const AGAIN_MS = 2000;

const LOCKED = "This tab needs a new link, since each works once. To get one, press Enter in `waldo serve`.";

const trouble = find("#trouble", HTMLElement);

/** @type {Events | null} */
let changes = null;
let stale = false;
let reviewStale = false;
let refreshing = false;

/** @param {unknown} error */
function showTrouble(error) {
  const locked = error instanceof Refusal && error.status === 401;
  setText(trouble, locked ? LOCKED : reasonOf(error));
  if (!locked) return;
  document.body.classList.add("locked");
  changes?.close();
  events?.close();
}

async function refreshSteps() {
  if (!inConversation() || document.hidden) return;
  reviewStale = (await refreshTimeline()) || reviewStale;
  if (reviewStale) await refreshReview();
  reviewStale = false;
}

/** One at a time, so that an older reply never lands on a newer. */
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale && !document.body.classList.contains("locked")) {
    stale = false;
    try {
      await refreshWorkspaces();
      await Promise.all(
        [refreshApprovals, refreshSteps, refreshJobs, refreshInbox, refreshSchedules, refreshGrants].map((read) =>
          read(),
        ),
      );
      setText(trouble, "");
    } catch (error) {
      showTrouble(error);
      stale = true;
    }
    await new Promise((rested) => setTimeout(rested, trouble.textContent ? AGAIN_MS : REST_MS));
  }
  refreshing = false;
}

function showView() {
  document.body.dataset.view = place.view;
  document.body.classList.toggle("conversing", inConversation());
  for (const opener of document.querySelectorAll("[data-opens]")) {
    opener.ariaCurrent = opener.getAttribute("data-opens") === place.view ? "page" : null;
  }
  const typing = place.view === "talk" && !place.seq && !isTouchScreen();
  if (document.activeElement?.id !== "search-text") (typing ? prompt : find(`#${place.view}`, HTMLElement)).focus();
  refresh();
}

async function start() {
  await signIn();
  await refreshWorkspaces();
  const [served] = workspaces;
  const left = history.state && {
    ...history.state,
    workspace: sessions.get(history.state.session)?.workspace ?? history.state.workspace,
  };
  const known = workspaces.some(({ path }) => path === left?.workspace);
  const running = served.sessions.find(({ running }) => running);
  go(known ? left : { workspace: served.path, session: running?.id ?? "" }, "replaceState");
  changes = new Events({ watch: true }, refresh, refresh);
}

for (const opener of document.querySelectorAll("[data-opens]")) {
  const view = opener.getAttribute("data-opens") ?? "";
  onClick(/** @type {HTMLElement} */ (opener), () => go({ view: view === place.view ? "talk" : view }));
}
onArrival(showView);
document.onvisibilitychange = () => document.hidden || refresh();

// A new link differs only in its fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

start().catch(showTrouble);
