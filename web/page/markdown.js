// A model's Markdown. markdown-it only splits it into tokens, and the elements are made here, from a fixed list. Links
// and images become text: following one could carry a secret away, so the reader sees where it leads and nothing loads.

import MarkdownIt from "markdown-it";
import { button, make } from "./dom.js";
import { highlighted } from "./highlight.js";
import { visible } from "./words.js";

/** @typedef {ReturnType<MarkdownIt["parse"]>[number]} Token */

// Past these, text is shown as it was written. Parsing may take time that grows with the square of its length.
const MAX_BLOCK_LENGTH = 100_000;
const MAX_INLINE_LENGTH = 10_000;
const MAX_LEVEL = 50; // well short of where markdown-it starts to drop text

const COPIED_MS = 1500;
const TAGS = /^(p|blockquote|ul|ol|li|table|thead|tbody|tr|th|td|em|strong|s|hr|br)$/;

const parser = new MarkdownIt({ html: false }).disable("reference");
parser.validateLink = () => true;
parser.normalizeLink = parser.normalizeLinkText = String;

// x**2, src/**/*.c, build/*, __init__.py, C:\me\.ssh and calls[0](x) are code that lacks its backticks.
parser.inline.ruler.before("escape", "code_marks", (state, silent) => {
  const marks = /(?<=[\w)\]])\*+(?=[\w(])|(?<=\/)(\*+(?=[\w/.])|\*(?!\*))|__+|(?<=\w)[\\[]/y;
  marks.lastIndex = state.pos;
  const run = marks.exec(state.src)?.[0];
  if (!run) return false;
  if (!silent) state.pending += run;
  state.pos += run.length;
  return true;
});

/** @param {string} row */
const cellsIn = (row) =>
  row
    .replace(/\\./g, "x")
    .trim()
    .replace(/^\||\|$/g, "")
    .split("|").length;

// markdown-it fits each row to the header: it drops the cells beyond, and pads with as many as a header may ask for.
parser.block.ruler.before("table", "ragged_table", (state, first, last) => {
  /** @param {number} line */
  const row = (line) => state.src.slice(state.bMarks[line], state.eMarks[line]);
  if (first + 2 > last || !row(first).includes("|") || !/^(?=.*-)(?=.*\|)[\s:|-]+$/.test(row(first + 1))) return false;
  const rows = [];
  for (let line = first; line < last && row(line).includes("|"); line++) rows.push(row(line));
  const [columns, content] = [cellsIn(rows[0]), rows.join("\n")];
  if (columns * rows.length <= content.length && rows.every((each) => cellsIn(each) <= columns)) return false;
  state.line = first + rows.length;
  Object.assign(state.push("code_block", "code", 0), { content, map: [first, state.line] });
  return true;
});

parser.core.ruler.at("inline", ({ tokens, env }) => {
  for (const { type, content, children } of tokens) {
    if (type === "inline" && content.length <= MAX_INLINE_LENGTH)
      parser.inline.parse(content, parser, env, children ?? []);
  }
  return true;
});

/**
 * A phone that reaches the server without TLS has no clipboard to write to.
 * @param {string} text @param {Node} shown
 */
async function copy(text, shown) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  getSelection()?.selectAllChildren(shown);
  document.execCommand("copy");
}

/** What is copied is what is shown, so that it brings no hidden control to a terminal. @param {Token} token */
function codeBlock({ content, info }) {
  const code = visible(content);
  const language = info.trim().split(/\s/, 1)[0];
  const shown = make("pre", "", make("code", "", highlighted(code, language)));
  const copier = button(
    "Copy",
    async () => {
      await copy(code.replace(/\n$/, ""), shown);
      copier.textContent = "Copied";
      setTimeout(() => copier.replaceChildren("Copy"), COPIED_MS);
    },
    { className: "quiet" },
  );
  return make("div", "code", make("div", "row faint", make("span", "grow", visible(info)), copier), shown);
}

/** @param {Token} token */
function addressOf(token) {
  const address = [token.attrGet("href") ?? token.attrGet("src"), token.attrGet("title")].filter(Boolean).join(" ");
  return make("span", "address", visible(` (${address})`));
}

/** @param {Token} token */
function elementOf(token) {
  const tag = /^h\d$/.test(token.tag) ? "h3" : TAGS.test(token.tag) && !token.hidden ? token.tag : "span";
  const alignment = token.attrGet("style")?.replace("text-align:", "");
  const element = make(/** @type {"span"} */ (tag), alignment ?? (tag === "h3" ? token.tag : ""));
  if (element instanceof HTMLOListElement) element.start = Number(token.attrGet("start") ?? 1);
  if (tag === "table") element.tabIndex = 0; // it may scroll
  return element;
}

/** @param {Token} token a leaf @returns {Node | string} */
function nodeOf(token) {
  if (token.type === "inline") return token.children?.length ? nodesOf(token.children) : visible(token.content);
  if (token.type === "image") return make("span", "", visible(`Image: ${token.content}`), addressOf(token));
  if (token.type === "code_inline") return make("code", "", visible(token.content));
  if (token.tag === "code") return codeBlock(token);
  return token.tag ? elementOf(token) : visible(token.content);
}

/** @param {Token[]} tokens */
function nodesOf(tokens) {
  const root = document.createDocumentFragment();
  /** @type {{parent: ParentNode, token?: Token}[]} */
  const open = [{ parent: root }];
  for (const token of tokens) {
    const { parent, token: opener } = open[open.length - 1];
    if (token.nesting === 0) parent.append(nodeOf(token));
    if (token.nesting > 0) open.push({ parent: parent.appendChild(elementOf(token)), token });
    if (token.nesting >= 0 || !opener) continue;
    if (opener.type === "link_open" && opener.markup !== "autolink") parent.append(addressOf(opener));
    open.pop();
  }
  return root;
}

/** Text that streams in. A block that has two after it is final, and is never parsed or drawn again. */
export class Prose {
  element = make("div", "prose");
  #open = this.element.appendChild(make("div"));
  #text = "";
  #painted = true;

  /** @param {string} piece */
  add(piece) {
    this.#text += piece;
    this.#painted = false;
    return this;
  }

  paint() {
    if (this.#painted) return this;
    this.#painted = true;
    this.#text = this.#text.replaceAll("\r\n", "\n").replace(/\r(?!$)/g, "\n");
    while (this.#settle());
    return this;
  }

  /** Whether more is left. */
  #settle() {
    const more = this.#text.length > MAX_BLOCK_LENGTH;
    const text = this.#text.slice(0, MAX_BLOCK_LENGTH);
    const tokens = parser.parse(text, {});
    const starts = tokens.flatMap(({ level, nesting }, index) => (level === 0 && nesting >= 0 ? [index] : []));
    const first = starts.at(-2) ?? 0;
    const lines = first ? (tokens[first].map?.[0] ?? 0) : 0;
    if ((more && !lines) || tokens.some(({ level }) => level > MAX_LEVEL)) {
      this.#open.replaceChildren(make("pre", "", visible(this.#text)));
      return false;
    }
    if (lines) {
      this.#open.before(nodesOf(tokens.slice(0, first)));
      this.#text = this.#text.slice(text.split("\n", lines).join("\n").length + 1);
    }
    if (!more) this.#open.replaceChildren(nodesOf(tokens.slice(lines && first)));
    return more;
  }
}
