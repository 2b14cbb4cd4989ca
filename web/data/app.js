// The page: which session is shown, the composer, and keeping all up to date.

import { follow, get, post, Refusal, signIn } from "./api.js";
import { refreshApprovals } from "./approvals.js";
import { Conversation } from "./conversation.js";
import { find, reasonOf, visible } from "./dom.js";
import { refreshTimeline, showStepsOf } from "./timeline.js";

// Other sessions and terminals ask questions and change files too, and send this page no events.
const POLL_MS = 3000;
const SETTLE_MS = 150;
const SESSION_KEY = "session";

const log = find("#log", HTMLElement);
const picker = find("#sessions", HTMLSelectElement);
const prompt = find("#prompt", HTMLTextAreaElement);
const composer = find("#composer", HTMLFormElement);
const send = find("#send", HTMLButtonElement);
const stop = find("#stop", HTMLButtonElement);
const problem = find("#problem", HTMLElement);

let session = ""; // empty until a new conversation's first message
let conversation = new Conversation(log);
let unfollow = () => {};
let nextRefresh = 0;
let refreshIsNear = false;
let refreshFailed = false;
let listed = "";
let lastRewind = 0; // the latest that the log was read anew for

/** @param {unknown} error */
function complain(error) {
  problem.textContent = reasonOf(error);
  problem.hidden = false;
  if (error instanceof Refusal && error.status === 401) {
    document.body.className = "locked";
    unfollow();
  }
}

function showState() {
  const { running, model, cost, contextLeft } = conversation;
  const state = (running ? ["Working…", cost] : [model, cost, contextLeft]).filter(Boolean).join(" · ");
  const element = find("#state", HTMLElement);
  if (element.textContent !== state) element.textContent = state;
  if (!running && document.activeElement === stop) prompt.focus();
  stop.hidden = !running;
}

/** @param {import("./api.js").SessionEvent} event */
function onEvent(event) {
  if (event.type === "rewound" && event.seq > lastRewind) {
    choose(session, event.seq);
    return refreshIn(0);
  }
  conversation.show(event);
  showState();
  if (/^(question|turn_|command_ended)/.test(event.type) && !refreshIsNear) refreshIn(SETTLE_MS);
}

/** @param {string} id @param {number} [rewind] the event that has made the log stale */
function choose(id, rewind = 0) {
  unfollow();
  lastRewind = rewind;
  session = picker.value = id;
  sessionStorage.setItem(SESSION_KEY, id);
  conversation = new Conversation(log);
  unfollow = id ? follow(id, onEvent) : () => {};
  showStepsOf(id);
  showState();
}

async function refreshSessions() {
  /** @type {{sessions: import("./api.js").Session[]}} */
  const { sessions } = await get("sessions");
  const rows = sessions.map(({ id, title, running }) => [`${running ? "● " : ""}${visible(title ?? id)}`, id]);
  if (JSON.stringify(rows) !== listed) {
    listed = JSON.stringify(rows);
    picker.replaceChildren(new Option("New conversation", ""), ...rows.map(([label, id]) => new Option(label, id)));
    picker.value = session;
  }
  return sessions;
}

/** @param {number} ms */
function refreshIn(ms) {
  clearTimeout(nextRefresh);
  refreshIsNear = ms < POLL_MS;
  nextRefresh = setTimeout(refresh, ms);
}

async function refresh() {
  refreshIsNear = false;
  try {
    await Promise.all([refreshApprovals(), refreshSessions(), refreshTimeline()]);
    problem.hidden ||= refreshFailed;
    refreshFailed = false;
  } catch (error) {
    complain(error);
    refreshFailed = true;
  }
  if (!refreshIsNear && !document.hidden && document.body.className !== "locked") refreshIn(POLL_MS);
}

/** False if no task is running any more. @param {string} text */
async function steer(text) {
  try {
    return conversation.running && Boolean(await post(`sessions/${session}/steer`, { text }));
  } catch (error) {
    if (error instanceof Refusal && error.code === "conflict") return false;
    throw error;
  }
}

/** The text stays in the box until the server has taken it. */
async function submit() {
  if (!prompt.value.trim() || send.disabled) return;
  const message = { prompt: prompt.value, kind: find("#plan", HTMLInputElement).checked ? "plan" : "prompt" };
  send.disabled = problem.hidden = true;
  try {
    if (!session) choose((await post("sessions")).id);
    if (!(await steer(message.prompt))) await post(`sessions/${session}/messages`, message);
    if (prompt.value.startsWith(message.prompt)) prompt.value = prompt.value.slice(message.prompt.length);
    log.scrollTop = log.scrollHeight;
  } finally {
    send.disabled = false;
  }
}

/** @param {string} chosen */
function showView(chosen) {
  find("main", HTMLElement).dataset.view = chosen;
  for (const view of ["conversation", "timeline"]) {
    find(`#show-${view}`, HTMLElement).ariaPressed = String(view === chosen);
  }
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  prompt.focus();
  submit().catch(complain);
});
prompt.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && conversation.running) stop.click();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
stop.onclick = () => post(`sessions/${session}/cancel`).catch(complain);
picker.onchange = () => choose(picker.value);
find("#new", HTMLElement).onclick = () => {
  choose("");
  showView("conversation");
  prompt.focus();
};
find("#show-conversation", HTMLElement).onclick = () => showView("conversation");
find("#show-timeline", HTMLElement).onclick = () => showView("timeline");
document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));

// An approval takes room from the log, which must not hide its end.
let logHeight = 0;
new ResizeObserver(() => {
  log.scrollTop += Math.max(0, logHeight - log.clientHeight);
  logHeight = log.clientHeight;
}).observe(log);

// A new link differs only in its fragment, which loads nothing.
window.onhashchange = () => location.reload();

async function start() {
  await signIn();
  find("#workspace", HTMLElement).textContent = visible((await get("status")).workspace);
  const sessions = await refreshSessions();
  const remembered = sessionStorage.getItem(SESSION_KEY);
  choose(sessions.find(({ id, running }) => (remembered === null ? running : id === remembered))?.id ?? "");
  await refresh();
}

start().catch(complain);
