// A command's card in the log. What ran is taken from hands' events, never from the model's.

import { diffView, linesOf } from "./diff.js";
import { make } from "./dom.js";
import { Output } from "./output.js";
import { capability, counts, visible } from "./words.js";

/** @param {{exit_code: number, signal: number}} ended */
const failureOf = ({ exit_code, signal }) => (signal ? `signal ${signal}` : exit_code ? `exit ${exit_code}` : "");

/** @param {EventOf<"command_ended">} ended @returns {[kind: string, text: string]} */
function outcomeOf(ended) {
  const ms = ended.duration_us / 1000;
  const took = ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
  if (ended.timed_out || ended.cancelled) return ["bad", ended.timed_out ? "timed out" : "stopped"];
  return failureOf(ended) ? ["bad", failureOf(ended)] : ["good", `✓ ${counts(ended.changes) || took}`];
}

export class Command {
  /** @type {"running" | "job" | "over"} */
  phase = "running";
  keepOpen = false;
  isTool = false;
  #state = make("span", "faint", "running…");
  #exited = false; // though what it started may go on
  #failed = false;
  #edited = false;
  #line;

  /** @param {string} line @param {Output} output */
  constructor(line, output = new Output()) {
    this.#line = line;
    this.output = output;
    const summary = make("summary", "", make("code", "", line), this.#state);
    this.box = make("details", { className: "command", open: true }, summary, output.element);
    this.box.ontoggle = () => this.paint();
  }

  paint() {
    if (!this.box.open) return;
    this.output.paint();
    if (this.phase !== "over") this.output.peek(() => this.phase !== "over" && this.box.open && this.box.isConnected);
  }

  /** @param {string} kind @param {string} text */
  close(kind, text) {
    this.phase = "over";
    this.#state.className = `faint ${kind}`;
    this.#state.textContent = text;
    this.box.open = this.keepOpen || kind === "bad" || (this.output.isLong && !this.isTool);
  }

  /** @param {string} kind @param {string} text */
  remark(kind, text) {
    this.box.append(make("p", kind, visible(text)));
  }

  /** What was done takes the place of what was asked for. @param {string} patch */
  showDiff(patch) {
    this.box.querySelector(".diff")?.remove();
    this.output.element.before(diffView(linesOf(patch, this.#line)));
  }

  /** @param {string} patch */
  showEdit(patch) {
    this.showDiff(patch);
    this.#edited = this.box.open = this.keepOpen = true;
  }

  /** @returns {HTMLElement} what stands in for its state, until that is removed */
  hold() {
    const mark = make("span", "faint warn held", "waits for your answer");
    this.#state.before(mark);
    return mark;
  }

  /** @param {EventOf<"command_ended">} event */
  end(event) {
    for (const denial of event.denials) this.remark("faint warn", `The sandbox denied: ${capability(denial)}`);
    this.keepOpen ||= event.denials.length > 0;
    this.#exited = true;
    if (event.changes.step) this.box.dataset.step = String(event.changes.step);
    if (this.#failed && !event.changes.step) return;
    if (event.running) this.goOn();
    else this.close(...outcomeOf(event));
  }

  /**
   * A tool prints nothing, and its process exits 0 whatever came of it, so this is all that tells. It is the brain's
   * word, and does not stand against a change that hands has told of.
   * @param {boolean} failed @param {string} text
   */
  answer(failed, text) {
    if (this.#edited || this.box.dataset.step) return;
    this.#failed = failed;
    if (failed) this.box.querySelector(".diff")?.remove();
    if (!this.box.querySelector(".diff")) this.output.add({ data: text });
    if (failed) this.close("bad", "failed");
    else if (this.phase === "running") this.close("good", "✓");
  }

  /** As a job. */
  goOn() {
    this.phase = "job";
    this.#state.className = "faint";
    this.#state.textContent = "in the background";
  }

  /** @param {Job} [job] none once the session has let go of it */
  follow(job) {
    if (job?.running || this.phase !== "job") return;
    this.keepOpen = this.box.open;
    if (!job) this.close(this.#exited ? "" : "bad", this.#exited ? "ended" : "interrupted");
    else if (job.signal) this.close("", "stopped");
    else this.close(job.exit_code ? "bad" : "good", failureOf(job) || "✓");
  }
}
