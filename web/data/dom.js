// Building elements. Strings only ever become text nodes; the content security policy forbids all else.

const DIFF_MAX_LINES = 5000;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page lacks ${selector}`);
  return element;
}

/** @param {string} label @param {() => unknown} act */
export function button(label, act) {
  return Object.assign(make("button", "", label), { type: "button", onclick: act });
}

/**
 * Spells out controls and direction overrides, which could make a command or a diff read as another.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {unknown} error */
export const reasonOf = (error) => visible(error instanceof Error ? error.message : String(error));

/** @param {string} path @param {string} [folder] */
export function relative(path, folder) {
  return visible(folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) || "." : path);
}

/**
 * A shell's script says more than the shell's name does.
 * @param {string[]} argv @param {string} [folder] where it ran
 */
export function commandLine(argv, folder) {
  if (argv.length === 3 && argv[1] === "-c" && /^(ba)?sh$/.test(argv[0])) return visible(argv[2]);
  const words = argv.map((word, index) => (index ? relative(word, folder) : visible(word)));
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/** @param {import("./api.js").Changes} changes */
export function counts({ added, changed, removed }) {
  return Object.entries({ added, changed, removed })
    .flatMap(([what, count]) => (count ? [`${count} ${what}`] : []))
    .join(", ");
}

/** @param {string} patch a unified diff @param {boolean} [whole] however long it is */
export function diffView(patch, whole = false) {
  const lines = patch.replace(/\n$/, "").split(/\r?\n/);
  const shown = whole ? lines : lines.slice(0, DIFF_MAX_LINES);
  const view = Object.assign(make("pre", "diff"), { tabIndex: 0 });
  let inHunk = false;
  for (const line of shown) {
    inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
    const kind = inHunk ? { "@": "place", "+": "added", "-": "removed" }[line[0]] : "file";
    view.append(make("span", kind, visible(line) || " "));
  }
  if (shown.length < lines.length) {
    view.append(make("span", "file", `${lines.length - shown.length} more lines; \`waldo diff\` shows all`));
  }
  return view;
}
