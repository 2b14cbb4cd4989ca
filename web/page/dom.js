// Building elements. Strings only ever become text nodes; the content security policy forbids all else.

/** @typedef {Node | string | false | 0 | null | undefined} Child one that is falsy is left out */

const NEAR_THE_END_PX = 40;

/** @param {Child[]} children */
export const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} traits its class, or its properties
 * @param {...Child} children
 */
export function make(tag, traits = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof traits === "string" ? { className: traits } : traits);
  element.append(...present(children));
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

/**
 * The second click of a double click does nothing: by then another button may lie under the pointer.
 * What `act` throws is shown by notices.js.
 * @template {HTMLElement} Kind
 * @param {Kind} element @param {() => unknown} act
 */
export function onClick(element, act) {
  element.onclick = async (event) => event.detail > 1 || act();
  return element;
}

/** @param {Child} label @param {() => unknown} act @param {Partial<HTMLButtonElement>} [traits] */
export const button = (label, act, traits) => onClick(make("button", { type: "button", ...traits }, label), act);

/** There the focus in a text box brings up a keyboard over half the page. */
export const isTouchScreen = () => matchMedia("(pointer: coarse)").matches;

/** Only if it differs, since a screen reader says a status again each time. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @type {WeakMap<Element, Map<string, HTMLElement>>} */
const filled = new WeakMap();

/**
 * Gives `parent` a child for each item. One whose item is unchanged stays as it is, open or focused.
 * @template Item
 * @param {HTMLElement} parent @param {Item[]} items @param {(item: Item) => HTMLElement} build
 */
export function fill(parent, items, build) {
  const before = filled.get(parent) ?? new Map();
  const focused = document.activeElement;
  const place = [...parent.children].findIndex((child) => child.contains(focused));
  /** @type {Map<string, HTMLElement>} */
  const now = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    now.set(key, before.get(key) ?? build(item));
  }
  for (const [key, child] of before) if (!now.has(key)) child.remove();
  let next = parent.firstElementChild;
  for (const child of now.values()) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  filled.set(parent, now);
  if (place < 0 || focused === document.activeElement) return;

  // Not a button in its place: a key that was meant for the old one would press it.
  const heir = focused?.isConnected ? focused : (parent.children[place] ?? parent);
  if (!(heir instanceof HTMLElement)) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

/** Keeps the end of a growing text in view, until the reader scrolls away from it. */
export class Tail {
  following = true;
  #top = 0;
  #element;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.#element = element;
    element.addEventListener("scroll", () => this.#notice());
  }

  #notice() {
    const { scrollTop, scrollHeight, clientHeight } = this.#element;
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX) this.following = true;
    else if (scrollTop < this.#top) this.following = false;
    this.#top = scrollTop;
    this.#element.style.overflowAnchor = this.following ? "none" : "";
  }

  /** After it has grown. */
  keep() {
    if (!this.following) return;
    this.#element.style.overflowAnchor = "none"; // or the browser's own scrolling would pass for the reader's
    this.#element.scrollTop = this.#element.scrollHeight;
    this.#top = this.#element.scrollTop;
  }
}
