// The conversation that is shown: following it, its state, its jobs, and stopping it.

import { Events, get, post } from "./api.js";
import { Conversation } from "./conversation.js";
import { button, fill, find, make, onClick, setText, Tail } from "./dom.js";
import { carryDraft, prompt } from "./drafts.js";
import { complain, dialog } from "./notices.js";
import { go, here, inConversation, onArrival, place } from "./place.js";
import { markUndone } from "./timeline.js";
import { commandLine, dotted } from "./words.js";

const log = find("#log", HTMLElement);
const stop = find("#stop", HTMLButtonElement);
const background = find("#background", HTMLButtonElement);
const jobList = find("#jobs", HTMLElement);
const tail = new Tail(log);

export let conversation = new Conversation(log, place);
/** @type {Events | null} */
export let events = null;
let lastRewind = 0; // the latest that the log was read anew for
let sought = 0;
let frame = 0;

function showState() {
  const { running, model, cost, contextLeft } = conversation;
  setText(find("#state", HTMLElement), dotted(running ? ["Working…", cost] : [model, cost, contextLeft]));
  if (!running && document.activeElement === stop) prompt.focus();
  stop.hidden = !running;
  background.hidden = !running || !conversation.commanding;
  prompt.placeholder = running ? "Steer waldo" : "Ask waldo to do something";
}

function showSought() {
  const marked = /** @type {HTMLElement[]} */ ([...log.querySelectorAll("[data-seq]")]);
  const found = marked.findLast(({ dataset }) => Number(dataset.seq) <= sought);
  log.querySelector(".found")?.classList.remove("found");
  found?.classList.add("found");
  found?.scrollIntoView({ block: "start" });
  sought = 0;
  tail.following = false;
}

function paintSoon() {
  if (frame) return;
  frame = requestAnimationFrame(() => {
    frame = 0;
    conversation.paint();
    showState();
    if (sought && conversation.seq >= sought) showSought();
    tail.keep();
  });
}

export function showTheEnd() {
  tail.following = true;
  paintSoon();
}

/** @param {SessionEvent} event */
function onEvent(event) {
  if (event.type === "error") {
    carryDraft(() => go({ session: "" }, "replaceState"));
    return complain(event.error.code === "not_found" ? "That conversation no longer exists." : event.error.text);
  }
  if (event.type === "rewound" && event.seq > lastRewind) return follow(event.seq);
  conversation.show(event);
  if (event.type === "command_ended" || event.type === "tool_result") refreshCardsSoon();
  paintSoon();
}

/** @param {number} rewind the event that has made the log stale */
function follow(rewind) {
  events?.close();
  lastRewind = rewind;
  conversation = new Conversation(log, place);
  events = place.session ? new Events({ ...here(), session: place.session }, onEvent) : null;
  fill(jobList, [], jobRow);
  showTheEnd();
}

/** @param {{id: number, argv: string[]}} job */
function jobRow({ id, argv }) {
  const line = commandLine(argv, place.workspace);
  const end = () => post(`sessions/${place.session}/jobs/${id}/stop`, here());
  const stopper = button("Stop", end, { ariaLabel: `Stop ${line}` });
  return make("li", "row", make("span", "faint", "Running"), make("code", "grow clipped", line), stopper);
}

/** A job that the log tells of after the request was sent may be missing from the reply, so that does not judge it. */
export async function refreshJobs() {
  const shown = conversation;
  const known = shown.jobs();
  if (!known.length) return fill(jobList, [], jobRow);
  /** @type {{jobs: Job[]}} */
  const { jobs } = await get(`sessions/${place.session}/jobs`, here());
  if (shown !== conversation) return;
  const byNumber = new Map(jobs.map((job) => [job.id, job]));
  for (const number of known) shown.showJob(number, byNumber.get(number));
  const running = jobs.flatMap(({ id, argv, running }) => (running ? [{ id, argv }] : []));
  fill(jobList, running, jobRow);
}

let cardsTimer = 0;

/** A replay tells of many at once. */
function refreshCardsSoon() {
  clearTimeout(cardsTimer);
  cardsTimer = setTimeout(() => Promise.all([markUndone(), refreshJobs()]), 50);
}

const cancel = () => post(`sessions/${place.session}/cancel`, here());

onArrival((from) => {
  if (from.session !== place.session || from.workspace !== place.workspace) follow(0);
  sought = place.seq ?? 0;
  paintSoon();
});
onClick(stop, cancel);
onClick(background, () => post(`sessions/${place.session}/background`, here()));

// In a dialog, a search box or an input method, Esc has a meaning of its own.
addEventListener("keydown", (event) => {
  const taken =
    dialog.open || event.isComposing || (event.target instanceof HTMLInputElement && event.target.type === "search");
  if (event.key === "Escape" && !taken && conversation.running && inConversation()) cancel();
});

// A question takes room from the log, which must not hide its end.
new ResizeObserver(() => tail.keep()).observe(log);
