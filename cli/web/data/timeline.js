// The workspace's steps, newest first, each with its diff and its Undo.

import { get, post, Refusal } from "./api.js";
import { button, commandLine, counts, diffView, find, make, reasonOf, relative, visible } from "./dom.js";

/** @typedef {import("./api.js").HistoryEntry} HistoryEntry */
/** @typedef {import("./api.js").UndoReport} UndoReport */

const STEPS_AT_A_TIME = 50;
const MAX_STEPS = 1000;
const FILES_NAMED = 3;

const list = find("#steps", HTMLElement);
const outcome = find("#outcome", HTMLElement);
const redo = find("#redo", HTMLButtonElement);
const earlier = find("#earlier", HTMLButtonElement);

/** @type {Map<string, HTMLElement>} by their entry's JSON, so that one that is unchanged stays as it is */
let cards = new Map();
let limit = STEPS_AT_A_TIME;
let workspace = "";

/** @param {string} path */
const named = (path) => relative(path, workspace);

/** @param {string} headline @param {UndoReport} report */
function tell(headline, report) {
  outcome.replaceChildren(make("p", "", headline), ...report.notes.map((note) => make("p", "faint", visible(note))));
  for (const { path, why } of report.obstacles) {
    outcome.append(make("p", "faint", make("code", "", named(path)), `: ${visible(why)}`));
  }
}

/** @param {"undo" | "redo"} verb @param {object} request */
async function offerWaysOn(verb, request) {
  tell("Nothing was changed, since that would overwrite later work:", await post(verb, { ...request, dry_run: true }));
  const skip = button("Leave these, do the rest", () => takeBack(verb, { ...request, skip_conflicts: true }));
  const force = button("Save and overwrite them", () => takeBack(verb, { ...request, force: true }));
  outcome.append(make("div", "row", skip, force));
}

/** @param {"undo" | "redo"} verb @param {object} request */
async function attempt(verb, request) {
  try {
    /** @type {UndoReport} */
    const report = await post(verb, request);
    const steps = report.steps.map(({ step }) => step).join(", ");
    const partly = report.conflicts || report.lost || report.failed ? ", except for:" : ".";
    tell(`${verb === "undo" ? "Undid" : "Redid"} step ${steps}${partly}`, report);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "conflict")) throw error;
    await offerWaysOn(verb, request);
  }
}

/** @param {"undo" | "redo"} verb @param {object} request */
async function takeBack(verb, request) {
  outcome.replaceChildren("Working…");
  outcome.focus();
  await attempt(verb, request)
    .then(refreshTimeline)
    .catch((error) => outcome.replaceChildren(make("p", "bad", reasonOf(error))));
}

/** @param {number} step @returns {Promise<Node[]>} */
async function diffOf(step) {
  /** @type {{patch: string, cut: boolean, hidden?: number, unknown?: string[]}} */
  const { patch, cut, hidden, unknown } = await get(`diff?step=${step}`);
  const remarks = [
    !patch && "There is no change of contents to show.",
    cut && `This is only the start; \`waldo diff ${step}\` shows all.`,
    hidden && `${hidden} more in .git or in rebuildable folders.`,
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

/** @param {HistoryEntry} entry */
function card(entry) {
  const { info } = entry;
  const time = new Date(info.started).toLocaleTimeString([], { timeStyle: "short" });
  const facts = [time, counts(info), info.undone && "undone", !info.ended && "running"].filter(Boolean);
  const head = make("div", "row", make("strong", "", `Step ${info.step}`), make("span", "faint", facts.join(" · ")));
  const reverted = info.reverts.map(({ step }) => step).join(", ");
  const what = info.kind === "command" ? commandLine(info.argv, workspace) : `${info.kind} (step ${reverted})`;
  const item = make("li", info.undone ? "step undone" : "step", head, make("code", "", what));
  if (info.ended && !info.undone && entry.files.length) {
    const undo = button("Undo", () => takeBack("undo", { step: info.step }));
    head.append(Object.assign(undo, { ariaLabel: `Undo step ${info.step}` }));
  }
  if (info.beyond_undo) item.append(make("p", "faint warn", `Beyond undo: ${visible(info.beyond_undo)}`));
  if (info.lossy) item.append(make("p", "faint warn", "Some of this was changed without being saved."));
  if (entry.files.length) item.append(changesOf(entry));
  return item;
}

export async function refreshTimeline() {
  /** @type {{steps: HistoryEntry[], journal?: {workspace: string, steps: number}}} */
  const { steps, journal } = await get(`history?limit=${limit}&max_files=${FILES_NAMED}`);
  const before = cards;
  workspace = journal?.workspace ?? "";
  cards = new Map();
  for (const entry of steps.reverse()) {
    const key = JSON.stringify(entry);
    cards.set(key, before.get(key) ?? card(entry));
  }
  for (const [key, item] of before) if (!cards.has(key)) item.remove();
  [...cards.values()].forEach((item, index) => {
    if (!item.isConnected) list.insertBefore(item, list.children[index] ?? null);
  });
  redo.hidden = steps[0]?.info.kind !== "undo";
  earlier.hidden = limit === MAX_STEPS || (journal?.steps ?? 0) <= limit;
}

redo.onclick = () => takeBack("redo", {});
earlier.onclick = () => {
  limit += STEPS_AT_A_TIME;
  refreshTimeline().catch((error) => outcome.replaceChildren(make("p", "bad", reasonOf(error))));
};
