// The shown conversation's steps, or the whole workspace's, newest first. Each button names the step that it acts on,
// so that it cannot land on work that came since.

import { get } from "./api.js";
import { button, fill, find, make, onClick } from "./dom.js";
import { here, onArrival, place } from "./place.js";
import { names, stepDiff, takeBack, undoTheRest } from "./undo.js";
import { commandLine, counts, dotted, isWithin, moment, visible } from "./words.js";

const STEPS_AT_A_TIME = 50;
const MAX_STEPS = 1000;
const FILES_NAMED = 3;
const PARTLY = "partly undone";

const redo = find("#redo", HTMLButtonElement);
const everything = find("#everything", HTMLInputElement);
const earlier = find("#earlier", HTMLButtonElement);

let limit = STEPS_AT_A_TIME;
/** @type {HistoryEntry[]} newest first */
let entries = [];

/** @param {HistoryEntry} entry */
function changesOf({ info, files, more_files }) {
  const summary = make(
    "summary",
    "faint",
    `Diff: ${names(files, place.workspace)}${more_files ? ` and ${more_files} more` : ""}`,
  );
  const body = make("div");
  const details = make("details", "", summary, body);
  details.ontoggle = async () => details.open && body.replaceChildren(...(await stepDiff(place.workspace, info.step)));
  return details;
}

/** @param {Step} step */
const canRedo = ({ kind, ended, undone }) => kind === "undo" && ended > 0 && !undone;

/** @param {Step} step */
function reverted({ reverts, only }) {
  const paths = only.map((path) => ({ path }));
  return names(paths, place.workspace) || `step ${reverts.map(({ step }) => step).join(", ")}`;
}

/** @param {HistoryEntry} entry @param {string} state */
function actionOf({ info, files }, state) {
  const { step } = info;
  if (canRedo(info))
    return button("Redo", () => takeBack(place.workspace, "redo", { step }), { ariaLabel: `Redo ${reverted(info)}` });
  if (info.kind !== "command" || !info.ended || state === "undone" || !(files.length || info.damage)) return null;
  const label = state === PARTLY ? "Undo the rest" : "Undo";
  const undo = () => (info.undone ? undoTheRest(place.workspace, step) : takeBack(place.workspace, "undo", { step }));
  return button(label, undo, { ariaLabel: `${label} ${state === PARTLY ? "of " : ""}step ${step}` });
}

/** @param {{entry: HistoryEntry, state: string, foreign: boolean}} shown */
function card({ entry, state, foreign }) {
  const { info } = entry;
  const facts = make("span", "faint grow", dotted([moment(info.started), counts(info), state]));
  const warnings = [
    foreign && "This is not the shown conversation's.",
    info.beyond_undo && `Beyond undo: ${info.beyond_undo}`,
    info.damage && `Damaged: ${info.damage}.`,
    info.lossy && "Some of this was changed without being saved.",
  ];
  return make(
    "li",
    state === "undone" ? "step card undone" : "step card",
    make("div", "row", make("strong", "", `Step ${info.step}`), facts, actionOf(entry, state)),
    make(
      "code",
      "",
      info.kind === "command" ? commandLine(info.argv, place.workspace) : `${info.kind} (${reverted(info)})`,
    ),
    ...warnings.map((text) => text && make("p", "faint warn", visible(text))),
    entry.files.length && changesOf(entry),
  );
}

/**
 * An undo of single paths names all the steps of their turn, also those that it took nothing from.
 * @param {HistoryEntry} entry
 */
function stateOf({ info: { step, kind, ended, undone, partly, interrupted }, files, more_files }) {
  if (!ended) return "running";
  if (kind !== "command") return undone ? "taken back" : "";
  if (undone) return partly ? PARTLY : "undone";
  const undos = entries.filter(({ info }) => canRedo(info) && info.reverts.some((reverted) => reverted.step === step));
  const paths = undos.flatMap(({ info }) => (info.only.length ? info.only : [""]));
  const back = files.filter(({ path }) => paths.some((named) => isWithin(path, named))).length;
  if (!back && !(undos.length && more_files)) return interrupted ? "interrupted" : "";
  const whole = back === files.length + more_files && undos.every(({ info }) => info.only.length && !info.skipped);
  return whole ? "undone" : PARTLY;
}

/** The numbers of the conversation's commands, and of the undos and redos of those. Before it has begun, all. */
function ownSteps() {
  const own = new Set();
  for (const { info } of [...entries].reverse()) {
    const ours = !place.session || info.session === place.session;
    if (ours || info.reverts.some(({ step }) => own.has(step))) own.add(info.step);
  }
  return own;
}

/** On the commands' cards, where the style sheet shows it. */
export function markUndone() {
  const states = new Map(entries.map((entry) => [String(entry.info.step), stateOf(entry)]));
  for (const card of document.querySelectorAll("#log [data-step]")) {
    const state = states.get(card.getAttribute("data-step") ?? "");
    const mark = card.querySelector("summary > span:last-child");
    if (state?.endsWith("undone")) mark?.setAttribute("data-since", state);
    else mark?.removeAttribute("data-since");
  }
}

function draw() {
  markUndone();
  const own = ownSteps();
  const shown = entries
    .filter(({ info }) => everything.checked || own.has(info.step))
    .map((entry) => ({ entry, state: stateOf(entry), foreign: !own.has(entry.info.step) }));
  fill(find("#steps", HTMLElement), shown, card);

  const undo = entries.find(({ info }) => own.has(info.step) && canRedo(info));
  redo.hidden = !undo;
  onClick(redo, () => takeBack(place.workspace, "redo", { step: undo?.info.step }));
  find("#scope", HTMLElement).hidden = !place.session;
}

/** Whether any step has come or changed. */
export async function refreshTimeline() {
  const { workspace } = place;
  /** @type {{steps: HistoryEntry[], journal?: {steps: number}}} */
  const { steps, journal } = await get("history", { ...here(), limit, max_files: FILES_NAMED });
  if (workspace !== place.workspace) return false;
  const before = JSON.stringify(entries);
  entries = steps.reverse();
  earlier.hidden = limit === MAX_STEPS || (journal?.steps ?? 0) <= limit;
  draw();
  return before !== JSON.stringify(entries);
}

onArrival((from) => {
  if (from.workspace !== place.workspace) entries = [];
  draw();
});
everything.onchange = draw;
onClick(earlier, () => {
  limit += STEPS_AT_A_TIME;
  return refreshTimeline();
});
