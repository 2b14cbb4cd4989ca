// A unified diff, with line numbers and its code in colour.

import { button, make } from "./dom.js";
import { highlighted } from "./highlight.js";
import { counted, relative, visible } from "./words.js";

const LINES_AT_A_TIME = 2000;
const COLOURED_LENGTH = 500;
const KINDS = new Map(Object.entries({ "@": "place", "\\": "place", "+": "added", "-": "removed", " ": "same" }));

/** @typedef {{kind: string, text: string, language: string, old?: number, now?: number, pair?: Line}} Line */

/** @param {string} path */
const languageOf = (path) => /(\w*)\W*$/.exec(path.slice(-40))?.[1] ?? "";

/** @param {string} patch @param {string} [path] of its file, if its header may not say @returns {Line[]} */
export function linesOf(patch, path = "") {
  let language = languageOf(path);
  let inHunk = false;
  let old = 0;
  let now = 0;
  return (patch ? patch.replace(/\r?\n$/, "").split(/\r?\n/) : []).map((text) => {
    inHunk = text.startsWith("@@") || (inHunk && !text.startsWith("diff "));
    const kind = inHunk ? (KINDS.get(text[0] ?? " ") ?? "place") : "header";
    if (text.startsWith("diff ")) language = languageOf(text);
    if (text.startsWith("@@")) [old, now] = (/^@@ -(\d+)\S* \+(\d+)/.exec(text) ?? [0, 0, 0]).slice(1).map(Number);
    const inOld = old && (kind === "same" || kind === "removed");
    const inNew = now && (kind === "same" || kind === "added");
    return { kind, text, language, old: inOld ? old++ : undefined, now: inNew ? now++ : undefined };
  });
}

/**
 * Where as many lines were added as removed, each is most likely a new version of its counterpart.
 * @param {Line[]} lines
 */
function pairUp(lines) {
  const kinds = lines.map(({ kind }) => (kind === "removed" ? "-" : kind === "added" ? "+" : " ")).join("");
  for (const { 1: removed, 2: added, index } of kinds.matchAll(/(-+)(\+*)/g)) {
    for (let nth = index; removed.length === added.length && nth < index + removed.length; nth++) {
      const [before, after] = [lines[nth], lines[nth + removed.length]];
      [before.pair, after.pair] = [after, before];
    }
  }
}

/**
 * What the two begin and end with, by words, stays unmarked.
 * @param {string} code @param {string} other @param {string} language
 */
function marked(code, other, language) {
  const [own, theirs] = [code, other].map((text) => text.match(/[\p{L}\p{N}_]+|./gu) ?? []);
  const most = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === theirs[start]) start++;
  while (start + end < most && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const line = make("span", "", highlighted(code, language));
  const [from, to] = [start, own.length - end].map((words) => own.slice(0, words).join("").length);
  if (from === to || to - from === code.length) return line;

  const range = new Range();
  const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  for (let at = 0; texts.nextNode(); at += texts.currentNode.nodeValue?.length ?? 0) {
    if (at <= from) range.setStart(texts.currentNode, Math.min(from - at, texts.currentNode.nodeValue?.length ?? 0));
    if (at < to) range.setEnd(texts.currentNode, Math.min(to - at, texts.currentNode.nodeValue?.length ?? 0));
  }
  range.insertNode(make("span", "differs", range.extractContents()));
  return line;
}

/** The numbers are attributes, so that they are not copied with the text. @param {Line} line */
function row({ kind, text, language, old, now, pair }) {
  const isCode = kind !== "header" && kind !== "place" && text.length <= COLOURED_LENGTH;
  const parts = isCode
    ? [
        text[0] ?? " ",
        marked(visible(text.slice(1)), visible((pair?.text ?? text).slice(1, COLOURED_LENGTH)), language),
      ]
    : [visible(text) || " "];
  const element = make("span", kind, make("span", "", ...parts));
  Object.assign(element.dataset, { old: old ?? "", now: now ?? "" });
  return element;
}

/** @param {Line[]} lines @param {number} [atATime] */
export function diffView(lines, atATime = LINES_AT_A_TIME) {
  const view = make("pre", { className: "diff", tabIndex: 0 });
  view.style.setProperty("--digits", String(`${lines.findLast(({ now }) => now)?.now ?? 0}`.length));

  /** @param {number} from */
  function show(from) {
    const rest = lines.length - from - atATime;
    for (const line of lines.slice(from, from + atATime)) view.append(row(line));
    if (rest <= 0) return;
    const more = button(`Show more of ${counted(rest, "line")}`, () => {
      view.focus({ preventScroll: true });
      more.remove();
      show(from + atATime);
    });
    view.append(more);
  }

  pairUp(lines);
  show(0);
  return view;
}

/** What a diff does not show. @param {DiffInfo} info @param {string} workspace */
export function diffRemarks({ cut, hidden, unknown, mixed, damaged }, workspace) {
  /** @param {string[]} paths */
  const named = (paths) => paths.map((path) => relative(path, workspace)).join(", ");
  const remarks = [
    cut && "This is only the start, since the whole is too long to show.",
    hidden && `${counted(hidden, "file")} in .git or in rebuildable folders changed too.`,
    damaged?.length && "This is not all, since a step's log is damaged.",
    mixed?.length && `Something else wrote to ${named(mixed)} meanwhile, which shows here too.`,
    unknown?.length && `The journal no longer has ${named(unknown)}.`,
  ];
  return remarks.flatMap((text) => (text ? [make("p", "faint", text)] : []));
}
