// The tasks that start by themselves.

import { get, post, remove } from "./api.js";
import { button, fill, find, make } from "./dom.js";
import { ask, tell } from "./notices.js";
import { go, onArrival, place } from "./place.js";
import { counted, dotted, firstLine, moment, relative, typed, visible } from "./words.js";
import { offerWorkspaces } from "./workspaces.js";

const EXAMPLES = new Map(Object.entries({ every: "30m", cron: "0 9 * * 1-5", at: "18:30" }));

const form = find("#new-schedule", HTMLFormElement);
const task = find("#schedule-prompt", HTMLTextAreaElement);
const trigger = find("#schedule-trigger", HTMLSelectElement);
const when = find("#schedule-when", HTMLInputElement);
const where = find("#schedule-workspace", HTMLSelectElement);
const add = find("#schedule-add", HTMLButtonElement);

/** @param {Schedule} info */
function nextOf({ schedule, running, paused, due }) {
  if (running || paused) return running ? "running" : "paused";
  return due ? `next ${moment(due)}` : schedule.trigger === "watch" ? "on arrival" : "over";
}

/** @param {Schedule["schedule"]["terms"]} terms */
function allowedBy({ grants, allow_unconfined }) {
  const granted = Object.entries(grants).flatMap(([kind, targets]) =>
    Array.isArray(targets) ? targets.map((target) => `${kind} ${target}`) : [],
  );
  return visible([...granted, ...(allow_unconfined ? ["unconfined commands"] : [])].join(", "));
}

/** @param {Schedule["schedule"]} schedule */
async function removeSchedule({ id, prompt }) {
  if (await ask("Remove this schedule?", [make("p", "", typed(prompt))], [["Remove", true]]))
    await remove(`schedules/${id}`);
}

/** @param {Schedule} info */
function scheduleCard(info) {
  const { schedule, paused, failures, session } = info;
  const { id, prompt, terms } = schedule;
  const facts = [`${schedule.trigger} ${schedule.when}`, nextOf(info), relative(terms.workspace)];

  /** @param {string} label @param {() => unknown} act */
  const action = (label, act) => button(label, act, { ariaLabel: `${label}: ${firstLine(prompt)}` });
  return make(
    "li",
    "card stack",
    make("p", "typed", typed(prompt)),
    make("p", "faint", visible(dotted(facts))),
    allowedBy(terms) && make("p", "faint warn", `Allowed without asking: ${allowedBy(terms)}`),
    failures && make("p", "faint bad", `${counted(failures, "run")} in a row failed.`),
    make(
      "div",
      "row",
      action("Run now", () => post(`schedules/${id}/run`)),
      action(paused ? "Resume" : "Pause", () => post(`schedules/${id}/${paused ? "resume" : "pause"}`)),
      session && action("Latest run", () => go({ workspace: terms.workspace, session })),
      action("Remove", () => removeSchedule(schedule)),
    ),
  );
}

export async function refreshSchedules() {
  if (place.view !== "schedules") return;
  /** @type {{schedules: Schedule[]}} */
  const { schedules } = await get("schedules");
  fill(find("#schedule-list", HTMLElement), schedules, scheduleCard);
}

function showTrigger() {
  when.placeholder = EXAMPLES.get(trigger.value) ?? "";
  when.hidden = when.disabled = !when.placeholder;
}

showTrigger();
trigger.onchange = showTrigger;
onArrival(() => offerWorkspaces(where, place.workspace));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const schedule = { prompt: task.value, trigger: trigger.value, when: when.disabled ? undefined : when.value.trim() };
  add.disabled = true;
  await post("schedules", { workspace: where.value }, schedule).finally(() => {
    add.disabled = false;
  });
  if (task.value === schedule.prompt) task.value = when.value = "";
  tell("The schedule is added. After this computer restarts, it runs only if waldo starts at login.");
  await refreshSchedules();
});
