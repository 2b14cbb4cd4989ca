// The questions that wait, of any conversation, one at a time. None takes the focus, so that what is being typed cannot
// answer it.

import { get, post } from "./api.js";
import { diffView, linesOf } from "./diff.js";
import { button, find, isTouchScreen, make, present } from "./dom.js";
import { prompt } from "./drafts.js";
import { dialog } from "./notices.js";
import { inConversation, onArrival, place } from "./place.js";
import { reasonOf, relative, titleOf, visible } from "./words.js";
import { open, sessions } from "./workspaces.js";

// A click that was meant for what lay there before must not approve.
const ARMING_MS = 500;

const LASTING = Object.entries({
  session: "For this session",
  always: "Always here",
  everywhere: "Always, everywhere",
});

const region = find("#approvals", HTMLElement);
const origin = make("p", "origin faint");

/** @type {Question[]} */
let questions = [];
/** @type {Question | undefined} */
let shown;
let told = "";
let arming = 0;
/** Denies the question that is shown, and says whether that was sent. @type {(words: string) => Promise<boolean>} */
let denyShown;

/** @param {string} name */
function secretField(name) {
  const input = make("input", { type: "password", name, autocomplete: "off", size: 12 });
  return { input, label: make("label", "", `${name} `, input) };
}

/** @param {Question} question */
function card(question) {
  const pin = question.level === "C" ? secretField("PIN") : null;
  if (pin) pin.input.required = true; // an empty one would count as a wrong guess
  const password = question.wants_password ? secretField("Password") : null;
  const problem = make("p", { className: "bad", role: "alert" });
  const instead = make("input", { className: "grow", autocomplete: "off" });
  instead.placeholder = instead.ariaLabel = "What to do instead";

  /** @param {string} choice */
  async function answer(choice, words = instead.value.trim()) {
    const secrets = { pin: pin?.input.value, password: password?.input.value };
    const details = choice === "deny" ? { instead: words } : secrets;
    if (pin) pin.input.value = "";
    try {
      if (pin && choice === "deny" && /^\S*\d\S*$/.test(words)) {
        instead.value = "";
        throw new Error("That may be your PIN, so it was not sent.");
      }
      await post(`approvals/${question.id}`, {}, { choice, ...details });
      questions = questions.filter(({ id }) => id !== question.id);
      showNext();
      if (!isTouchScreen()) prompt.focus();
      return true;
    } catch (error) {
      problem.textContent = reasonOf(error);
      return false;
    }
  }

  denyShown = (words) => answer("deny", words);

  const lasting = question.once_only ? [] : LASTING.map(([choice, label]) => button(label, () => answer(choice)));
  const refusal = make("form", "row", instead, make("button", "", "Deny"));
  const choices = make(
    "form",
    "row choices",
    pin?.label,
    password?.label,
    make("button", "", question.once_only && !pin ? "Allow" : "Allow once"),
    ...lasting,
  );
  refusal.onsubmit = choices.onsubmit = (event) => {
    event.preventDefault();
    answer(event.target === refusal ? "deny" : "once");
  };

  // Typing on a button that allows is text, and its spaces and its Enter must not press that button.
  choices.onkeydown = (event) => {
    if ([...event.key].length === 1 && event.target instanceof HTMLButtonElement) (pin?.input ?? instead).focus();
  };

  // Deny is always in view. What allows comes after the text, so that no padding can push a part of that out of sight.
  const heading = question.command ? `${visible(question.program ?? "A command")} is waiting` : "Approval needed";
  const body = make(
    "div",
    { className: "asked", tabIndex: 0 },
    make("h2", "", heading, question.task && make("span", "faint", ` for ${visible(question.task)}`)),
    origin,
    make("pre", "", visible(question.text.trim())),
    question.diff && diffView(linesOf(question.diff), Infinity),
    make("p", { className: "faint read-on", ariaHidden: "true" }, "↓ Read to the end to allow"),
    choices,
  );
  return make("div", `approval level-${question.level}`, body, problem, refusal);
}

/** @param {Question} question */
function originOf({ session: id, cwd = "", remote }) {
  const session = sessions.get(id);
  if (id === place.session && inConversation()) return [];
  if (!session) return [visible(remote ? `From a terminal, on ${remote} in ${cwd}` : `From a terminal, in ${cwd}`)];
  const link = button(titleOf(session), () => open(session), { className: "link" });
  return ["From ", link, ` in ${relative(session.workspace)}`];
}

/** @param {boolean} armed */
function arm(armed) {
  for (const choice of region.querySelectorAll("form button")) choice.toggleAttribute("disabled", !armed);
}

function disarm() {
  arm(false);
  clearTimeout(arming);
  arming = setTimeout(arm, ARMING_MS, true);
}

/** @param {Question} [question] */
function show(question) {
  if (question?.id !== shown?.id) {
    region.replaceChildren(...present([question && card(question)]));
    disarm();
  }
  shown = question;
  document.title = questions.length ? `(${questions.length}) waldo` : "waldo";
  if (!question) return;

  const index = questions.indexOf(question);
  const next = () => show(questions[(questions.findIndex(({ id }) => id === shown?.id) + 1) % questions.length]);
  const others =
    questions.length > 1 && button(`${index + 1} of ${questions.length}: next`, next, { className: "link" });
  const parts = present([...originOf(question), others && " ", others]);
  const telling = question.id + parts.map((part) => (typeof part === "string" ? part : part.textContent)).join("");
  if (telling !== told) origin.replaceChildren(...parts);
  told = telling;
}

/**
 * A message to a conversation whose question is shown refuses that, as in the terminal. Undefined if there is none.
 * @param {string} words
 */
export const refuseWith = (words) => (shown?.session === place.session ? denyShown(words) : undefined);

/** The one that is shown stays for as long as it waits. */
function showNext() {
  const own = questions.find(({ session }) => session === place.session);
  show(questions.find(({ id }) => id === shown?.id) ?? own ?? questions[0]);
}

export async function refreshApprovals() {
  questions = (await get("approvals")).questions;
  showNext();
}

onArrival(() => show(questions.find(({ session }) => session === place.session) ?? shown));
dialog.addEventListener("close", disarm);
