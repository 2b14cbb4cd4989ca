// Undo and redo, with what to do when later work is in the way. Each function is told its workspace, since the reader
// may be in another by the time that a reply comes.

import { get, isConflict, post } from "./api.js";
import { diffRemarks, diffView, linesOf } from "./diff.js";
import { button, make } from "./dom.js";
import { ask, clearOutcome, tell } from "./notices.js";
import { isWithin, relative, visible } from "./words.js";

/** @typedef {{force?: boolean, skip_conflicts?: boolean, dry_run?: boolean}} Way */

const MAX_NAMES = 20;

let working = false;

/** Git's own count as one. @param {{path: string}[]} files @param {string} workspace */
export function names(files, workspace) {
  const all = [...new Set(files.map(({ path }) => relative(path, workspace).replace(/(^|\/)\.git\/.*/, "$1.git")))];
  const named = all
    .slice(0, MAX_NAMES)
    .map((name) => (/(^|\/)\.git$/.test(name) ? `${name} (commits and staging)` : name));
  return named.join(", ") + (all.length > MAX_NAMES ? ` and ${all.length - MAX_NAMES} more` : "");
}

/** @param {UndoReport} report */
function remarksOf({ workspace, applied, merged, notes, obstacles, changes, damaged }) {
  const remarks = [
    ...obstacles.map(({ path, why }) => [make("code", "", relative(path, workspace)), `: ${visible(why)}`]),
    ...(applied ? merged : []).map((path) => [
      "A later edit was kept in ",
      make("code", "", relative(path, workspace)),
      ".",
    ]),
    ...damaged.map(({ text }) => [`What it did is not all known, since ${visible(text)}.`]),
    ...notes.map((note) => [visible(note)]),
    ...(changes.lossy ? [["There was no room to save all that this replaced."]] : []),
    ...(changes.held_bytes ? [[`What this removed takes space until \`waldo history purge ${changes.step}\`.`]] : []),
  ];
  return remarks.map((parts) => make("p", "faint", ...parts));
}

/** @param {string} workspace @param {number} step */
export async function stepDiff(workspace, step) {
  /** @type {DiffInfo & {patch: string}} */
  const diff = await get("diff", { workspace, step });
  const nothing = make("p", "faint", "It changed no file's contents.");
  return [diff.patch ? diffView(linesOf(diff.patch)) : nothing, ...diffRemarks(diff, workspace)];
}

/** @param {UndoReport} plan @returns {Promise<{way: Way, overwritten: string} | undefined>} */
function askTheWay(plan) {
  const conflicts = plan.obstacles.filter(({ kind }) => kind === "conflict");
  const forcible = conflicts.filter(({ firm }) => !firm);
  const some = forcible.length < conflicts.length;
  /** @type {[string, {way: Way, overwritten: string}][]} */
  const ways = [];
  if (conflicts.length && plan.files.length) {
    ways.push(["Leave these, do the rest", { way: { skip_conflicts: true }, overwritten: "" }]);
  }
  if (forcible.length) {
    const way = { force: true, skip_conflicts: some };
    ways.push([
      `Save and overwrite ${some ? `only ${names(forcible, plan.workspace)}` : "them"}`,
      { way, overwritten: names(forcible, plan.workspace) },
    ]);
  }
  const title = forcible.length ? "That would overwrite later work" : "That cannot be done whole";
  return ask(title, [make("p", "", "Nothing was changed."), ...remarksOf(plan)], ways);
}

/**
 * Sends a request that takes files back, and if something is in its way, asks how to go on. Undefined if cancelled.
 * @template Reply
 * @param {(way: Way) => Promise<Reply>} send @param {(reply: Reply) => UndoReport} reportOf
 */
export async function attempt(send, reportOf) {
  try {
    return { reply: await send({}), overwritten: "" };
  } catch (error) {
    const plan = isConflict(error) && reportOf(await send({ dry_run: true }));
    if (!plan || (!plan.obstacles.length && !plan.damaged.length)) throw error;
    clearOutcome();
    const chosen = await askTheWay(plan);
    return chosen && { reply: await send(chosen.way), overwritten: chosen.overwritten };
  }
}

/**
 * @param {string} workspace @param {string} headline @param {UndoReport} report
 * @param {string} overwritten @param {Node[]} actions
 */
export function tellOutcome(workspace, headline, report, overwritten, actions = []) {
  const { step } = report.changes;
  const verb = report.kind === "redo" ? "undo" : "redo";
  const label = verb === "undo" ? "Undo" : "Redo";
  const kept = overwritten && !report.changes.lossy;
  const show = async () => ask(`What step ${step} replaced`, await stepDiff(workspace, step), [], "Close");
  tell(
    make(
      "div",
      "row",
      make("p", "grow", headline),
      ...actions,
      kept && button("Show my edit", show),
      report.applied && (kept || verb === "redo") && button(label, () => takeBack(workspace, verb, { step })),
    ),
    kept && make("p", "", `Your edit of ${overwritten} is kept in step ${step}. ${label} brings it back.`),
    ...remarksOf(report),
  );
}

/** It goes by the report, since an interrupted undo is finished in place of any other. @param {UndoReport} report */
function headlineOf({ applied, resumed, kind, steps, conflicts, lost, failed, damaged }, what = "") {
  if (!applied) return "Nothing was changed.";
  const verb = resumed ? `Finished the interrupted ${kind} of` : kind === "undo" ? "Undid" : "Redid";
  const partly = conflicts || lost || failed || damaged.length;
  const object = (!resumed && what) || `step ${steps.map(({ step }) => step).join(", ")}`;
  return `${verb} ${object}${partly ? ", except for:" : "."}`;
}

/**
 * @param {string} workspace @param {"undo" | "redo"} verb @param {object} request
 * @param {{what?: string, overwrites?: string}} words for its object, and for what the request forces its way over
 */
export async function takeBack(workspace, verb, request, { what = "", overwrites = "" } = {}) {
  if (working) return;
  working = true;
  tell("Working…");
  try {
    /** @type {(way: Way) => Promise<UndoReport>} */
    const send = (way) => post(verb, { workspace }, { ...request, ...way });
    const done = await attempt(send, (report) => report);
    if (done) tellOutcome(workspace, headlineOf(done.reply, what), done.reply, done.overwritten || overwrites);
  } catch (error) {
    clearOutcome();
    throw error;
  } finally {
    working = false;
  }
}

/**
 * What an undo left can be taken back only by force, so it is shown first.
 * @param {string} workspace @param {number} step
 */
export async function undoTheRest(workspace, step) {
  const request = { step, force: true, skip_conflicts: true };
  /** @type {UndoReport} */
  const plan = await post("undo", { workspace }, { ...request, dry_run: true });
  const overwrites = names(plan.files, workspace);
  if (!overwrites) return tell("Nothing more of it can be undone.", ...remarksOf(plan));
  const parts = [make("p", "", `You have changed ${overwrites} since.`), ...remarksOf(plan)];
  if (await ask("That would overwrite later work", parts, [["Save and overwrite them", true]])) {
    await takeBack(workspace, "undo", request, { overwrites });
  }
}

/**
 * A file may not go back alone: a folder takes what is in it, and a renamed file its old name. Then it asks first.
 * @param {string} workspace @param {{session: string, turn: number}} turn @param {FileEffect} file
 */
export async function undoFile(workspace, turn, { path, from }) {
  const paths = from ? [from, path] : [path];
  const what = relative(path, workspace);
  /** @type {UndoReport} */
  const plan = await post("undo", { workspace }, { ...turn, paths, force: true, dry_run: true });
  const others = plan.files.filter((file) => !paths.some((own) => isWithin(own, file.path)));
  const list = make("p", "", `${names(others, workspace)}${plan.more_files ? ", among others" : ""}`);
  if (others.length && !(await ask(`Undoing ${what} takes back these too`, [list], [["Undo them all", true]]))) return;
  await takeBack(
    workspace,
    "undo",
    { ...turn, paths },
    { what: others.length ? `${what} and what goes with it` : what },
  );
}
