// What a turn changed, file by file, as far as it still stands.

import { get } from "./api.js";
import { diffRemarks, diffView, linesOf } from "./diff.js";
import { button, fill, find, make, onClick, setText } from "./dom.js";
import { addToDraft, prompt } from "./drafts.js";
import { go, here, onArrival, place } from "./place.js";
import { takeBack, undoFile } from "./undo.js";
import { counted, dotted, firstLine, relative } from "./words.js";

// A file starts folded if it is longer, or comes after more lines than this.
const OPEN_FILE_LINES = 500;
const OPEN_LINES = 3000;

const list = find("#files", HTMLElement);
const filter = find("#file-filter", HTMLInputElement);
const sinceStart = find("#since-start", HTMLInputElement);
const undoAll = find("#undo-turn", HTMLButtonElement);

/** The turn's session is another one where this conversation is a rewind's copy. */
let subject = { session: "", turn: 0, since: 0 };
/** What the cards show, which lags behind while a request is on its way. */
let drawn = subject;
let linesOpen = 0;

/** @param {import("./diff.js").Line[]} lines */
function tally(lines) {
  /** @param {string} wanted */
  const count = (wanted) => lines.filter(({ kind }) => kind === wanted).length;
  const [added, removed] = [count("added"), count("removed")];
  return [added && make("span", "faint good", `+${added}`), removed && make("span", "faint bad", `−${removed}`)];
}

/** With what is selected in the file's diff, if anything is. @param {string} name @param {HTMLElement} body */
function comment(name, body) {
  const selection = getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
  const rows = [...body.querySelectorAll(".diff > span")].filter(
    (row) => !range?.collapsed && range?.intersectsNode(row),
  );
  const line = rows.map((row) => row.getAttribute("data-now")).find(Boolean);
  const quoted = rows.map((row) => `> ${row.textContent}\n`).join("");
  addToDraft(`In ${name}${line ? `, line ${line}` : ""}:${quoted ? `\n${quoted}\n` : " "}`);
  prompt.focus();
}

/** The header has the file's name already. @param {FileChange} change */
function contentsOf({ patch, path }) {
  const told = /^(diff |index |--- |\+\+\+ |rename |similarity |(new|deleted) file mode 100644)/;
  return linesOf(patch, path).filter(({ kind, text }) => kind !== "header" || !told.test(text));
}

/** @param {FileChange} change */
function fileCard(change) {
  const { path, from, kind, folder, cut } = change;
  const name = relative(path, place.workspace) + (folder ? "/" : "");
  const lines = contentsOf(change);
  const body = make("div");

  /** @param {boolean} open */
  function fold(open) {
    toggle.ariaExpanded = String(open);
    body.hidden = !open;
    if (!open || body.firstChild) return;
    if (lines.length) body.append(diffView(lines));
    if (cut) body.append(make("p", "faint", "This change is too long to show here."));
  }

  const label = make("code", "", from ? `${relative(from, place.workspace)} → ${name}` : name);
  const toggle = make("button", { type: "button", className: "fold", onclick: () => fold(body.hidden) }, label);
  const undo = () => undoFile(place.workspace, drawn, change);
  const head = make(
    "div",
    "row",
    toggle,
    kind !== "changed" && make("span", "faint", kind),
    ...tally(lines),
    make(
      "div",
      "row actions",
      button("Comment", () => comment(name, body), { className: "quiet", ariaLabel: `Comment on ${name}` }),
      button("Undo", undo, { ariaLabel: `Undo ${name}` }),
    ),
  );
  const open = lines.length <= OPEN_FILE_LINES && linesOpen <= OPEN_LINES;
  linesOpen += open ? lines.length : 0;
  fold(open);
  return make("li", "file card", head, body);
}

/** A folder that came or went with its files is told by them. @param {FileChange[]} changes */
function withoutHolders(changes) {
  const holders = new Set(changes.map(({ path }) => path.slice(0, path.lastIndexOf("/"))));
  return changes.filter(({ path, folder, kind }) => !(folder && /added|removed/.test(kind) && holders.has(path)));
}

export async function refreshReview() {
  const [at, asked] = [place, subject];
  if (at.view !== "review" || !subject.turn) return;
  /** @type {DiffInfo & {changes: FileChange[]}} */
  const review = await get(`sessions/${subject.session}/turns/${subject.turn}/changes`, {
    ...here(),
    since: asked.since,
  });
  if (at !== place || asked !== subject) return;
  drawn = asked;
  const changes = withoutHolders(review.changes).sort(
    (a, b) => Number(b.kind === "changed") - Number(a.kind === "changed"),
  );
  const summary = changes.length
    ? [make("span", "faint", counted(changes.length, "file")), ...tally(changes.flatMap(contentsOf))]
    : [make("span", "faint", review.hidden ? "" : "Nothing that this turn changed still stands.")];
  find("#review-summary", HTMLElement).replaceChildren(
    make("p", "row", ...summary),
    ...diffRemarks(review, at.workspace),
  );
  undoAll.hidden = !changes.length && !review.hidden;
  fill(list, changes, fileCard);
  applyFilter();
}

/** Undo all would take back what the filter hides, too. */
function applyFilter() {
  undoAll.disabled = filter.value !== "";
  for (const name of list.querySelectorAll(".fold")) {
    name
      .closest("li")
      ?.toggleAttribute("hidden", !name.textContent?.toLowerCase().includes(filter.value.toLowerCase()));
  }
}

onArrival(async () => {
  const at = place;
  const { turn } = at;
  if (at.view !== "review" || !turn) return;
  subject = { session: "", turn: 0, since: 0 };
  filter.value = "";
  sinceStart.checked = false;
  linesOpen = 0;
  undoAll.hidden = true;
  find("#review-summary", HTMLElement).replaceChildren();
  fill(list, [], fileCard);

  /** @type {{prompts: {turn: number, session?: string, text?: string}[]}} */
  const { prompts } = await get(`sessions/${at.session}/prompts`, here());
  if (at !== place) return;
  const given = prompts.find((prompt) => prompt.turn === turn);
  setText(find("#review-title", HTMLElement), dotted(["Review", firstLine(given?.text ?? "")]));
  subject = { session: given?.session ?? at.session, turn, since: turn };
  await refreshReview();
});
filter.oninput = applyFilter;
sinceStart.onchange = () => {
  subject = { ...subject, since: sinceStart.checked ? 1 : subject.turn };
  return refreshReview();
};
onClick(find("#fold-all", HTMLElement), () => {
  for (const open of list.querySelectorAll('.fold[aria-expanded="true"]')) /** @type {HTMLElement} */ (open).click();
});
onClick(undoAll, () =>
  takeBack(place.workspace, "undo", drawn, { what: drawn.since < drawn.turn ? "those turns" : "the turn" }),
);
onClick(find("#leave-review", HTMLElement), () => go({}));
