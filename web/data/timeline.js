// The shown conversation's steps, or the whole workspace's, newest first. Each button names the step that it acts on,
// so that it cannot land on work that came since.

import { get, post, Refusal } from "./api.js";
import { commandLine, counts, diffView, find, make, reasonOf, relative, visible } from "./dom.js";

/** @typedef {import("./api.js").HistoryEntry} HistoryEntry */
/** @typedef {import("./api.js").Step} Step */
/** @typedef {import("./api.js").UndoReport} UndoReport */

const STEPS_AT_A_TIME = 50;
const MAX_STEPS = 1000;
const FILES_NAMED = 3;
const PARTLY = "partly undone";

const list = find("#steps", HTMLElement);
const outcome = find("#outcome", HTMLElement);
const redo = find("#redo", HTMLButtonElement);
const everything = find("#everything", HTMLInputElement);
const earlier = find("#earlier", HTMLButtonElement);

/** @type {Map<string, HTMLElement>} by the JSON of what they show, so that one that is unchanged stays as it is */
let cards = new Map();
let limit = STEPS_AT_A_TIME;
let workspace = "";
let session = "";
/** @type {HistoryEntry[]} newest first */
let entries = [];
let working = false;

/** @param {string} path */
const named = (path) => relative(path, workspace);

/** @param {string} headline @param {UndoReport} report */
function tell(headline, { applied, merged, notes, obstacles, changes, damaged }) {
  const remarks = [
    ...obstacles.map(({ path, why }) => [make("code", "", named(path)), `: ${visible(why)}`]),
    ...(applied ? merged : []).map((path) => ["A later edit was kept in ", make("code", "", named(path)), "."]),
    ...damaged.map(({ text }) => [`What it did is not all known, since ${visible(text)}.`]),
    ...notes.map((note) => [visible(note)]),
    ...(changes.lossy ? [["There was no room to save all that this replaced."]] : []),
    ...(changes.held_bytes ? [[`What this removed takes space until \`waldo history purge ${changes.step}\`.`]] : []),
  ];
  outcome.replaceChildren(make("p", "", headline), ...remarks.map((parts) => make("p", "faint", ...parts)));
}

/**
 * The second click of a double click does nothing: by then another button may lie under the pointer.
 * @param {"undo" | "redo"} verb @param {object} request
 */
const onClick = (verb, request) => (/** @type {MouseEvent} */ event) => event.detail > 1 || takeBack(verb, request);

/** @param {string} label @param {"undo" | "redo"} verb @param {object} request */
function offer(label, verb, request) {
  return Object.assign(make("button", "", label), { type: "button", onclick: onClick(verb, request) });
}

/** @param {"undo" | "redo"} verb @param {object} request @param {Refusal} refusal */
async function offerWaysOn(verb, request, refusal) {
  /** @type {UndoReport} */
  const plan = await post(verb, { ...request, dry_run: true });
  if (!plan.obstacles.length && !plan.damaged.length) throw refusal; // it failed only when it was tried
  const conflicts = plan.obstacles.filter(({ kind }) => kind === "conflict");
  const forcible = conflicts.filter(({ firm }) => !firm);
  const ways = make("div", "row");
  tell(`Nothing was changed${forcible.length ? ", since that would overwrite later work" : ""}:`, plan);
  if (conflicts.length && plan.files.length) {
    ways.append(offer("Leave these, do the rest", verb, { ...request, skip_conflicts: true }));
  }
  if (forcible.length) {
    const some = forcible.length < conflicts.length;
    const label = `Save and overwrite ${some ? `only ${forcible.map(({ path }) => named(path)).join(", ")}` : "them"}`;
    ways.append(offer(label, verb, { ...request, force: true, skip_conflicts: some }));
  }
  if (ways.firstChild) outcome.append(ways);
}

/** What an undo left can be taken back only by force, so it is shown first. @param {number} step */
async function offerTheRest(step) {
  /** @type {UndoReport} */
  const plan = await post("undo", { step, force: true, dry_run: true });
  const names = plan.files.map(({ path }) => named(path)).join(", ");
  tell(names ? `That would overwrite later work in ${names}.` : "Nothing more of it can be undone.", plan);
  const force = offer("Save and overwrite them", "undo", { step, force: true, skip_conflicts: true });
  if (names) outcome.append(make("div", "row", force));
  outcome.focus();
}

/** It goes by the report, since an interrupted undo is finished in place of any other. @param {UndoReport} report */
function headlineOf({ applied, resumed, kind, steps, conflicts, lost, failed, damaged }) {
  if (!applied) return "Nothing was changed.";
  const verb = resumed ? `Finished the interrupted ${kind} of` : kind === "undo" ? "Undid" : "Redid";
  const partly = conflicts || lost || failed || damaged.length;
  return `${verb} step ${steps.map(({ step }) => step).join(", ")}${partly ? ", except for:" : "."}`;
}

/** @param {"undo" | "redo"} verb @param {object} request */
async function attempt(verb, request) {
  try {
    const report = await post(verb, request);
    tell(headlineOf(report), report);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "conflict")) throw error;
    await offerWaysOn(verb, request, error);
  }
}

/** @param {unknown} error */
const fail = (error) => outcome.replaceChildren(make("p", "bad", reasonOf(error)));

/** @param {"undo" | "redo"} verb @param {object} request */
async function takeBack(verb, request) {
  if (working) return;
  working = true;
  outcome.replaceChildren("Working…");
  outcome.focus();
  await attempt(verb, request).catch(fail);
  working = false;
  await refreshTimeline().catch(fail);
}

/** @param {number} step @returns {Promise<Node[]>} */
async function diffOf(step) {
  /** @type {{patch: string, cut: boolean, hidden?: number, unknown?: string[], mixed?: string[], damaged?: unknown[]}} */
  const { patch, cut, hidden, unknown, mixed, damaged } = await get(`diff?step=${step}`);
  const remarks = [
    !patch && "There is no change of contents to show.",
    cut && `This is only the start; \`waldo diff ${step}\` shows all.`,
    hidden && `${hidden} more in .git or in rebuildable folders.`,
    damaged?.length && "This is not all, since the step's log is damaged.",
    mixed?.length && `Something else wrote to ${mixed.map(named).join(", ")} meanwhile, which shows here too.`,
    unknown?.length && `The journal no longer has ${unknown.map(named).join(", ")}.`,
  ];
  return [...(patch ? [diffView(patch)] : []), ...remarks.flatMap((text) => (text ? [make("p", "faint", text)] : []))];
}

/** @param {HistoryEntry} entry */
function changesOf({ info, files, more_files }) {
  const names = files.map(({ path }) => named(path)).join(", ") + (more_files ? ` and ${more_files} more` : "");
  const summary = make("summary", "faint", `Diff: ${names}`);
  const body = make("div");
  const details = make("details", "", summary, body);
  details.ontoggle = async () => {
    if (!details.open) return;
    body.replaceChildren(...(await diffOf(info.step).catch((error) => [make("p", "bad", reasonOf(error))])));
  };
  return details;
}

/** @param {Step} step */
const canRedo = ({ kind, ended, undone }) => kind === "undo" && ended > 0 && !undone;

/** @param {HistoryEntry} entry @param {string} state @param {boolean} foreign */
function card(entry, state, foreign) {
  const { info } = entry;
  const time = new Date(info.started).toLocaleTimeString([], { timeStyle: "short" });
  const facts = [time, counts(info), state].filter(Boolean);
  const head = make("div", "row", make("strong", "", `Step ${info.step}`), make("span", "faint", facts.join(" · ")));
  const reverted = info.reverts.map(({ step }) => step).join(", ");
  const what = info.kind === "command" ? commandLine(info.argv, workspace) : `${info.kind} (step ${reverted})`;
  const item = make("li", info.undone && state !== PARTLY ? "step undone" : "step", head, make("code", "", what));
  if (info.kind === "command" && info.ended && state !== "undone" && entry.files.length) {
    const undo = offer(state ? "Undo the rest" : "Undo", "undo", { step: info.step });
    if (info.undone) undo.onclick = () => offerTheRest(info.step).catch(fail);
    head.append(Object.assign(undo, { ariaLabel: `Undo ${state ? "the rest of " : ""}step ${info.step}` }));
  } else if (canRedo(info)) {
    head.append(Object.assign(offer("Redo", "redo", { step: info.step }), { ariaLabel: `Redo step ${reverted}` }));
  }
  if (foreign) item.append(make("p", "faint warn", "This is not the shown conversation's."));
  if (info.beyond_undo) item.append(make("p", "faint warn", `Beyond undo: ${visible(info.beyond_undo)}`));
  if (info.damage) item.append(make("p", "faint warn", `Damaged: ${visible(info.damage)}.`));
  if (info.lossy) item.append(make("p", "faint warn", "Some of this was changed without being saved."));
  if (entry.files.length) item.append(changesOf(entry));
  return item;
}

/** @param {Step} info */
function stateOf({ step, kind, ended, undone }) {
  if (!ended) return "running";
  if (kind !== "command") return undone ? "taken back" : "";
  const undo = entries.find(({ info }) => canRedo(info) && info.reverts.some((reverted) => reverted.step === step));
  if (undone) return undo?.info.skipped ? PARTLY : "undone";
  return undo ? PARTLY : "";
}

/** The numbers of the conversation's commands, and of the undos and redos of those. */
function ownSteps() {
  const own = new Set();
  for (const { info } of [...entries].reverse()) {
    if (info.session === session || info.reverts.some(({ step }) => own.has(step))) own.add(info.step);
  }
  return own;
}

function draw() {
  const own = ownSteps();
  const before = cards;
  cards = new Map();
  for (const entry of entries) {
    const foreign = session !== "" && !own.has(entry.info.step);
    if (foreign && !everything.checked) continue;
    const state = stateOf(entry.info);
    const key = JSON.stringify([entry, state, foreign]);
    cards.set(key, before.get(key) ?? card(entry, state, foreign));
  }
  for (const [key, item] of before) if (!cards.has(key)) item.remove();
  [...cards.values()].forEach((item, index) => {
    if (!item.isConnected) list.insertBefore(item, list.children[index] ?? null);
  });

  const undo = entries.find(({ info }) => own.has(info.step) && canRedo(info) && !info.final);
  redo.hidden = !undo;
  redo.onclick = undo ? onClick("redo", { step: undo.info.step }) : null;
  find("#scope", HTMLElement).hidden = !session;
}

/** @param {string} id empty before a conversation's first message, when all steps are shown */
export function showStepsOf(id) {
  session = id;
  outcome.replaceChildren();
  draw();
}

export async function refreshTimeline() {
  /** @type {{steps: HistoryEntry[], journal?: {workspace: string, steps: number}}} */
  const { steps, journal } = await get(`history?limit=${limit}&max_files=${FILES_NAMED}`);
  workspace = journal?.workspace ?? "";
  entries = steps.reverse();
  earlier.hidden = limit === MAX_STEPS || (journal?.steps ?? 0) <= limit;
  draw();
}

everything.onchange = draw;
earlier.onclick = () => {
  limit += STEPS_AT_A_TIME;
  refreshTimeline().catch(fail);
};
