// Sending a message: as a new turn, or to the one that runs.

import { isConflict, post } from "./api.js";
import { refuseWith } from "./approvals.js";
import { joinFiles } from "./attachments.js";
import { find, isTouchScreen } from "./dom.js";
import { carryDraft, draft, draftKey, prompt, revise } from "./drafts.js";
import { clearOutcome, clearProblem } from "./notices.js";
import { go, here, place } from "./place.js";
import { conversation, events, showTheEnd } from "./talk.js";

const composer = find("#composer", HTMLFormElement);

let sending = false;

/** @param {import("./drafts.js").Draft} draft */
function messageOf({ text, plan, attachments }) {
  if (text.startsWith("!") && !plan && !attachments.length) return { kind: "shell", prompt: text.slice(1), images: [] };
  const images = attachments.flatMap(({ image }) => (image ? [image] : []));
  return { kind: plan ? "plan" : "prompt", prompt: joinFiles(text, attachments), images };
}

/** False if no task is running any more. @param {ReturnType<messageOf>} message */
async function steer(message) {
  if (!conversation.running) return false;
  if (message.images.length || message.kind === "shell") {
    throw new Error("Only words can steer a turn. Send this when the turn has ended, or stop it first.");
  }
  try {
    return Boolean(await post(`sessions/${place.session}/steer`, here(), { text: message.prompt }));
  } catch (error) {
    if (isConflict(error)) return false;
    throw error;
  }
}

/** It is followed before its first turn, which would otherwise count as one that nobody watched. */
async function begin() {
  const from = place;
  const { id } = await post("sessions", here());
  if (place !== from) return false;
  carryDraft(() => go({ session: id }, "replaceState"));
  const to = place;
  await events?.tried;
  return place === to;
}

/** The draft stays until the server has taken it. */
async function send() {
  const sent = draft();
  if (!sent.text.trim() && !sent.attachments.length) return;
  if (/^\/(undo|redo|diff|rewind)\s*$/.test(sent.text)) {
    throw new Error(`${sent.text.trim()} is the terminal's. Here, use Review changes, Rewind or the timeline.`);
  }
  clearProblem();
  clearOutcome();
  if (!place.session && !(await begin())) return;

  const key = draftKey();
  const { session, workspace, view } = place;
  const message = messageOf(sent);
  if (view !== "talk") go({});
  showTheEnd();
  const refused = conversation.running && !sent.attachments.length ? await refuseWith(sent.text.trim()) : undefined;
  if (refused === false) return;
  if (!refused && !(await steer(message))) await post(`sessions/${session}/messages`, { workspace }, message);

  const now = draft(key);
  const text = now.text.startsWith(sent.text) ? now.text.slice(sent.text.length) : now.text;
  revise({ text, attachments: now.attachments.filter((attachment) => !sent.attachments.includes(attachment)) }, key);
}

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  prompt.focus();
  if (sending) return;
  sending = true;
  await send().finally(() => {
    sending = false;
  });
});

// A phone's keyboard has no Shift to make a new line with.
prompt.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || isTouchScreen()) return;
  event.preventDefault();
  composer.requestSubmit();
});
