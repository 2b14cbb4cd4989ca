// What is being written, for each conversation. It is in the tab's storage: the browser's lasting one would be open to
// whatever is served on this port next.

import { attachmentOf, thumbnail } from "./attachments.js";
import { button, fill, find, make } from "./dom.js";
import { clearProblem, complain } from "./notices.js";
import { onArrival, place } from "./place.js";
import { visible } from "./words.js";

/** @typedef {import("./attachments.js").Attachment} Attachment */
/** @typedef {{text: string, plan: boolean, attachments: Attachment[]}} Draft */

export const prompt = find("#prompt", HTMLTextAreaElement);
const plan = find("#plan", HTMLInputElement);
const picker = find("#picker", HTMLInputElement);

/** @type {Map<string, Draft>} */
const drafts = new Map();

export const draftKey = () => `draft ${place.session || place.workspace}`;

/** @returns {Draft} */
export function draft(key = draftKey()) {
  /** @param {string} name */
  const stored = (name) => JSON.parse(sessionStorage.getItem(name) ?? "null");
  return drafts.get(key) ?? { text: "", plan: false, ...stored(key), attachments: stored(`${key} files`) ?? [] };
}

/** What the storage has no room for lasts until a reload. @param {string} name @param {object} value */
function store(name, value) {
  sessionStorage.removeItem(name);
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    complain("This draft is too large to outlast a reload of the page.");
  }
}

/** @param {Attachment} attachment */
function chip(attachment) {
  const name = visible(attachment.name);
  const drop = () => {
    revise({ attachments: draft().attachments.filter(({ name }) => name !== attachment.name) });
    prompt.focus();
  };
  const remover = button("×", drop, { className: "quiet", ariaLabel: `Remove ${name}` });
  return make("li", "", attachment.image && thumbnail(attachment), make("span", "clipped", name), remover);
}

function showDraft() {
  const shown = draft();
  if (prompt.value !== shown.text) prompt.value = shown.text;
  plan.checked = shown.plan;
  fill(find("#attachments", HTMLElement), shown.attachments, chip);
}

/** @param {Partial<Draft>} changes */
export function revise(changes, key = draftKey()) {
  const { attachments, ...rest } = { ...draft(key), ...changes };
  drafts.set(key, { attachments, ...rest });
  store(key, rest);
  if (changes.attachments) store(`${key} files`, attachments);
  if (key === draftKey() && (changes.attachments || changes.text !== prompt.value)) showDraft();
}

/** After what is there already. @param {string} text @param {Attachment[]} attachments */
export function addToDraft(text, attachments = [], key = draftKey()) {
  const old = draft(key);
  const kept = old.attachments.filter(({ name }) => !attachments.some((added) => added.name === name));
  revise({ text: [old.text, text].filter(Boolean).join("\n\n"), attachments: [...kept, ...attachments] }, key);
}

/** @param {() => void} move what takes the reader to another conversation */
export function carryDraft(move) {
  const { text, plan, attachments } = draft();
  revise({ text: "", plan: false, attachments: [] });
  move();
  revise({ plan });
  addToDraft(text, attachments);
}

/** Every pasted picture has the same name, and one must not replace another. @param {File[]} files */
async function attach(files) {
  const key = draftKey();
  clearProblem();
  for (const file of files) {
    try {
      const added = await attachmentOf(file);
      const taken = () => draft(key).attachments.some(({ name }) => name === added.name);
      for (let copy = 2; taken(); copy++) added.name = `${file.name} (${copy})`;
      addToDraft("", [added], key);
    } catch (error) {
      complain(error);
    }
  }
}

/** @param {Event} event @param {DataTransfer | null} data */
function takeFiles(event, data) {
  if (!data?.files.length) return;
  event.preventDefault();
  attach([...data.files]);
}

onArrival(showDraft);
prompt.oninput = () => revise({ text: prompt.value });
plan.onchange = () => revise({ plan: plan.checked });
find("#attach", HTMLElement).onclick = () => picker.click();
picker.onchange = () => {
  attach([...(picker.files ?? [])]);
  picker.value = "";
};

// A spreadsheet copies its cells as text and as a picture.
prompt.addEventListener("paste", (event) => {
  if (!event.clipboardData?.types.includes("text/plain")) takeFiles(event, event.clipboardData);
});
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => takeFiles(event, event.dataTransfer));
