// The questions that wait. None takes the focus, so that what is being typed cannot answer it.

import { get, post } from "./api.js";
import { button, diffView, find, make, reasonOf, visible } from "./dom.js";

/** @typedef {import("./api.js").Question} Question */

// A click that was meant for what lay there before must not approve.
const ARMING_MS = 500;

const region = find("#approvals", HTMLElement);

/** @type {Map<string, HTMLElement>} */
const cards = new Map();
let arming = 0;

/** @param {string} name */
function secretField(name) {
  const input = Object.assign(make("input"), { type: "password", name, autocomplete: "off", size: 12 });
  return { input, label: make("label", "", `${name} `, input) };
}

/** @param {Question} question */
function card(question) {
  const pin = question.level === "C" ? secretField("PIN") : null;
  if (pin) pin.input.required = true; // an empty one would count as a wrong guess
  const password = question.wants_password ? secretField("Password") : null;
  const problem = Object.assign(make("p", "bad"), { role: "alert" });

  const instead = Object.assign(make("input"), { autocomplete: "off", placeholder: "What to do instead" });
  instead.ariaLabel = "What to do instead";

  /** @param {string} choice */
  async function answer(choice) {
    const secrets = { pin: pin?.input.value, password: password?.input.value };
    const details = choice === "deny" ? { instead: instead.value.trim() } : secrets;
    if (pin) pin.input.value = "";
    try {
      if (pin && choice === "deny" && /^\S*\d\S*$/.test(instead.value.trim())) {
        instead.value = "";
        throw new Error("That may be your PIN, so it was not sent.");
      }
      await post(`approvals/${question.id}`, { choice, ...details });
      find("#prompt", HTMLElement).focus();
      await refreshApprovals();
    } catch (error) {
      problem.textContent = reasonOf(error);
    }
  }

  const refusal = make("form", "row refusal", instead, make("button", "", "Deny"));
  const choices = make("form", "row", ...[pin, password].flatMap((field) => (field ? [field.label] : [])));
  choices.append(make("button", "", "Allow once"));
  if (!question.once_only) {
    choices.append(button("For this session", () => answer("session")), button("Always here", () => answer("always")));
    choices.append(button("Always, everywhere", () => answer("everywhere")));
  }
  refusal.onsubmit = choices.onsubmit = (event) => {
    event.preventDefault();
    answer(event.target === refusal ? "deny" : "once");
  };

  // Typing on a button that allows is text, and its spaces and its Enter must not press that button.
  choices.onkeydown = (event) => {
    if ([...event.key].length === 1 && event.target instanceof HTMLButtonElement) (pin?.input ?? instead).focus();
  };

  const heading = question.command ? `${visible(question.program ?? "A command")} is waiting ` : "Approval needed ";
  const where = `${question.task ? `for ${visible(question.task)}, ` : ""}in session ${question.session}`;
  const title = make("h2", "", heading, make("span", "faint", where));
  const box = make("div", `approval level-${question.level}`, title, make("pre", "", visible(question.text.trim())));
  if (question.diff) box.append(diffView(question.diff, true));
  box.append(problem, refusal, choices);
  return box;
}

/** @param {boolean} armed */
function arm(armed) {
  for (const choice of region.querySelectorAll("button")) choice.disabled = !armed;
}

/** Cards move when one comes or goes, so all are disarmed. */
function disarm() {
  arm(false);
  clearTimeout(arming);
  arming = setTimeout(arm, ARMING_MS, true);
}

export async function refreshApprovals() {
  /** @type {{questions: Question[]}} */
  const { questions } = await get("approvals");
  const gone = [...cards.keys()].filter((id) => !questions.some((question) => question.id === id));
  const come = questions.filter((question) => !cards.has(question.id));
  for (const id of gone) {
    cards.get(id)?.remove();
    cards.delete(id);
  }
  for (const question of come) cards.set(question.id, region.appendChild(card(question)));
  if (gone.length || come.length) disarm();
  document.title = cards.size ? `(${cards.size}) waldo` : "waldo";
  find("#show-conversation", HTMLElement).textContent = `Conversation${cards.size ? ` (${cards.size})` : ""}`;
}
