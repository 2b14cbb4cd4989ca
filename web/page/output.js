// What a command prints. Hands sends the start as it comes and the end once there is one, and keeps what lies between.

import { get } from "./api.js";
import { button, make, Tail } from "./dom.js";
import { printed } from "./words.js";

const SHOWN_LENGTH = 16_000;
const GAP = "\n[...]\n"; // with which hands starts an end that does not follow on from the start
const PEEK_MS = 500;

export class Output {
  #view = make("pre", { tabIndex: 0, hidden: true });
  #offer = make("p", { className: "row faint", hidden: true });
  element = make("div", "output", this.#offer, this.#view);
  #tail = new Tail(this.#view);

  #start = "";
  #rest = "";
  #hasGap = false;
  #whole = false; // the reader has asked for all, and is left where they are when more comes
  #painted = true;
  #peeked = 0; // where in the rest to read on; 0 while events bring all
  #peeking = false;
  #source;

  /** @param {{path: string, workspace: string}} [source] where the API has it */
  constructor(source) {
    this.#source = source;
  }

  get isLong() {
    return this.#peeked > 0 || this.#start.length > SHOWN_LENGTH;
  }

  /** @param {{data?: string, cut?: boolean, last?: boolean}} piece */
  add({ data = "", cut, last }) {
    if (last) {
      this.#hasGap = data.startsWith(GAP);
      this.#rest = this.#hasGap ? data.slice(GAP.length) : data;
      this.#peeking = false;
    } else {
      this.#start += data;
    }
    if (cut) this.#peeked = 1;
    this.#painted = false;
  }

  /** @param {number} after @returns {Promise<{data?: string, more: number, end?: number}>} */
  #read(after) {
    return get(this.#source?.path ?? "", { workspace: this.#source?.workspace ?? "", after });
  }

  /**
   * Past the start no event tells of more, so it is read from hands for as long as `wanted` holds.
   * @param {() => boolean} wanted
   */
  async peek(wanted) {
    if (this.#peeking || !this.#peeked) return;
    this.#peeking = true;
    while (this.#peeking) {
      await new Promise((done) => setTimeout(done, PEEK_MS));
      const piece = wanted() && (await this.#read(this.#peeked).catch(() => null));
      if (!piece || !this.#peeking) break;
      this.#peeked = piece.end ?? this.#peeked;
      if (!piece.data) continue;
      this.#hasGap ||= this.#rest.length + piece.data.length > SHOWN_LENGTH;
      this.#rest = (this.#rest + piece.data).slice(-SHOWN_LENGTH);
      this.#painted = false;
      this.paint();
    }
    this.#peeking = false;
  }

  paint() {
    if (this.#painted) return;
    this.#painted = true;
    if (this.#whole) {
      if (this.#offer.hidden) this.#offerMore("More has come since.", "Show all", 0);
      return;
    }
    const known = this.#hasGap ? this.#rest : this.#start + this.#rest;
    const partial = this.#source && (this.#hasGap || known.length > SHOWN_LENGTH);
    const text = partial ? known.slice(-SHOWN_LENGTH) : known;
    this.#view.textContent = printed(partial ? text.slice(text.slice(0, -1).indexOf("\n") + 1) : text);
    this.#view.hidden = !text;
    if (partial && this.#offer.hidden) this.#offerMore("This is only the end.", "Show all", 0);
    this.#tail.keep();
  }

  /** @param {string} remark @param {string} label @param {number} after */
  #offerMore(remark, label, after) {
    this.#offer.hidden = false;
    this.#offer.replaceChildren(
      make("span", "grow", remark),
      button(label, () => this.#showFrom(after)),
    );
  }

  /** A piece at a time, and the small first one with the second. @param {number} after */
  async #showFrom(after) {
    const pieces = [await this.#read(after)];
    if (!after && pieces[0].more) pieces.push(await this.#read(pieces[0].more));
    const { more } = pieces[pieces.length - 1];
    const text = printed(pieces.map(({ data = "" }) => data).join(""));
    this.#whole = true;
    this.#view.classList.add("whole");
    this.#view.textContent = text;
    this.#view.scrollTop = 0;
    this.#view.focus();
    if (more) this.#offerMore("This is one part of it.", "Show the next part", more);
    else if (after) this.#offerMore("This is the last part.", "Show the first part", 0);
    else this.#offer.hidden = true;
  }
}
