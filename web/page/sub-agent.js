// A sub-agent in the log: what it was told, its steps, and its answer.

import { make } from "./dom.js";
import { Prose } from "./markdown.js";
import { typed, visible } from "./words.js";

export class SubAgent {
  #state = make("span", "", "working…");
  #over = false;

  /** @param {EventOf<"task_started">} started */
  constructor({ task = "task", prompt = "", read_only }) {
    const name = `${visible(task)} (${read_only ? "read-only " : ""}sub-agent) `;
    const told = make("p", { className: "faint typed", tabIndex: 0 }, typed(prompt));
    this.box = make("details", { className: "task", open: true }, make("summary", "faint", name, this.#state), told);
  }

  /** @param {boolean} failed @param {string} answer */
  end(failed, answer) {
    if (this.#over) return;
    this.#over = true;
    this.#state.className = failed ? "bad" : "good";
    this.#state.textContent = failed ? "unfinished" : "✓";
    this.box.append(new Prose().add(answer).paint().element);
  }
}
