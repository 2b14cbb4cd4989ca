// A session's events, as the log shows them. What ran is taken from hands' events, never from the model's.

import { commandLine, counts, diffView, make, visible } from "./dom.js";
import { markdown } from "./markdown.js";

/** @typedef {import("./api.js").SessionEvent} SessionEvent */
/** @typedef {{box: HTMLDetailsElement, state: HTMLElement, output: HTMLElement, edited?: boolean, remote?: boolean}} Command */

const NEAR_THE_END_PX = 60;
const ARGUMENTS_SHOWN = 200;
const PLAN_MARKS = new Map([["completed", "✓"], ["in_progress", "▸"]]);

/** @param {string} output */
const plain = (output) => visible(output.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "").replace(/\r\n?/g, "\n"));

/** @param {Extract<SessionEvent, {type: "command_ended"}>} ended @returns {[kind: string, text: string]} */
function outcome(ended) {
  const ms = ended.duration_us / 1000;
  if (ended.running) return ["faint", "in the background"];
  if (ended.timed_out || ended.cancelled) return ["bad", ended.timed_out ? "timed out" : "stopped"];
  if (ended.exit_code) return ["bad", ended.signal ? `signal ${ended.signal}` : `exit ${ended.exit_code}`];
  return ["good", `✓ ${counts(ended.changes) || (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`)}`];
}

/** @param {Extract<SessionEvent, {type: "turn_started"}>} started */
function typed({ kind, prompt, images }) {
  const attached = images ? `(${images} image${images === 1 ? "" : "s"})` : "";
  const words = prompt ? `${kind === "shell" ? "!" : ""}${plain(prompt)}` : "";
  return [words, attached].filter(Boolean).join("\n") || `(${kind === "prompt" || kind === "plan" ? "go on" : kind})`;
}

/** Empty unless something is known to be spent. @param {import("./api.js").Bill} [bill] */
function dollars(bill) {
  if (!bill?.cost) return "";
  const digits = bill.cost < 1e5 && bill.cost % 1e4 ? 4 : 2;
  const amount = bill.cost < 100 ? "<$0.0001" : `$${(bill.cost / 1e6).toFixed(digits)}`;
  return bill.unpriced_replies ? `at least ${amount}` : amount;
}

export class Conversation {
  running = false;
  model = "";
  contextLeft = "";
  cost = "";

  /** @type {Map<number | string, Command>} by hands' number, and by the model's call */
  #commands = new Map();
  /** @type {Map<string, HTMLElement>} where a sub-agent's steps go, by its name */
  #tasks = new Map();
  /** @type {Map<string, HTMLElement>} what stands in for the state of a held command, by question */
  #held = new Map();
  /** @type {{element: HTMLElement, type: string, text: string} | null} the text that is streaming in */
  #speech = null;
  /** @type {Element[]} what a retry or a fallback makes void */
  #unconfirmed = [];
  /** @type {HTMLElement | null} */
  #plan = null;
  #frame = 0;
  #log;

  /** @param {HTMLElement} log */
  constructor(log) {
    this.#log = log;
    log.replaceChildren();
  }

  /** @param {SessionEvent} event */
  show(event) {
    this.#paintSoon();
    if (event.type === "text" || event.type === "reasoning") return this.#say(event.type, event.text);
    if (event.type !== "command_output" && event.type !== "steered") this.#endSpeech();
    switch (event.type) {
      case "turn_started":
        this.running = true;
        this.model = event.model ?? this.model;
        this.#plan = null;
        this.#unconfirmed = [];
        return this.#log.append(make("p", "prompt", typed(event)));
      case "steered":
        return this.#log.append(make("p", "prompt", plain(event.text)));
      case "rewound":
        this.contextLeft = "";
        return this.#note("warn", `Rewound to before “${(event.prompt ?? "").split("\n")[0].slice(0, 200)}”.`);
      case "task_started":
        return this.#startTask(event);
      case "turn_ended":
        this.running = false;
        if (event.ending !== "done") this.#note("bad", event.reason ?? event.ending);
        return event.bill?.cost ? this.#note("", `This turn cost ${dollars(event.bill)}.`) : undefined;
      case "question":
        return this.#hold(event);
      case "question_closed":
        this.#held.get(event.id)?.remove();
        this.#held.delete(event.id);
        return event.instead ? this.#log.append(make("p", "prompt", plain(event.instead))) : undefined;
      case "usage":
        this.cost = dollars(event.total);
        if (event.task) return;
        this.#unconfirmed = [];
        if (!event.context_size) return;
        this.contextLeft = `${Math.round(100 - (100 * event.context_used) / event.context_size)}% of context left`;
        return;
      case "notice":
        if (event.kind === "retry" || event.kind === "fallback") {
          for (const element of this.#unconfirmed.splice(0)) element.remove();
        }
        return this.#note("warn", event.text);
      case "plan":
        return this.#showPlan(event.steps);
      case "command_started":
        return this.#start(event);
      case "command_diff":
        return this.#showDiff(event);
      case "command_output":
        return this.#commands.get(event.command)?.output.append(plain(event.data));
      case "command_ended":
        return this.#end(event);
      case "command_refused":
        return this.#refuse(event);
      case "tool_call":
        return event.name?.startsWith("mcp__") ? this.#callPlugin(event) : undefined;
      case "tool_result":
        return this.#showResult(event);
    }
  }

  /** Text is laid out once a frame, and the log follows it only if the reader was at the end. */
  #paintSoon() {
    if (this.#frame) return;
    const log = this.#log;
    const atTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_THE_END_PX;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      this.#paintSpeech();
      if (atTheEnd) log.scrollTop = log.scrollHeight;
    });
  }

  #paintSpeech() {
    this.#speech?.element.replaceChildren(markdown(this.#speech.text));
  }

  #endSpeech() {
    this.#paintSpeech();
    this.#speech = null;
  }

  /** @param {string} type @param {string} piece */
  #say(type, piece) {
    if (this.#speech?.type !== type) {
      const element = make("div", "prose");
      const block = type === "text" ? element : make("details", "faint", make("summary", "", "Reasoning"), element);
      this.#endSpeech();
      this.#speech = { element, type, text: "" };
      this.#unconfirmed.push(this.#log.appendChild(block));
    }
    this.#speech.text += piece;
  }

  /** @param {string} [task] */
  #placeOf(task) {
    return this.#tasks.get(task ?? "") ?? this.#log;
  }

  /** @param {string} kind @param {string} text @param {string} [task] */
  #note(kind, text, task) {
    this.#placeOf(task).append(make("p", `faint ${kind}`, visible(text)));
  }

  /** @param {Extract<SessionEvent, {type: "task_started"}>} event */
  #startTask({ task = "task", prompt = "", read_only }) {
    const name = make("summary", "", `${visible(task)} (${read_only ? "read-only " : ""}sub-agent)`);
    const box = make("section", "task", make("details", "faint", name, make("pre", "", plain(prompt))));
    this.#tasks.set(task, this.#log.appendChild(box));
  }

  /** @param {{text?: string, status?: string}[]} steps */
  #showPlan(steps) {
    this.#plan?.remove();
    this.#plan = this.#log.appendChild(make("ul", "plan"));
    for (const { text = "", status = "" } of steps) {
      const mark = PLAN_MARKS.get(status);
      this.#plan.append(make("li", mark && status, `${mark ?? "○"} ${visible(text)}`));
    }
  }

  /** @param {{argv: string[], call?: string, cwd?: string, task?: string}} event @param {string} kind @param {string} word */
  #addCommand({ argv, call, cwd, task }, kind, word) {
    const state = make("span", `faint ${kind}`, word);
    const output = make("pre");
    const summary = make("summary", "", make("code", "", commandLine(argv, cwd)), state);
    const box = make("details", "command", summary, output);
    /** @type {Command} */
    const command = { box, state, output };
    if (call) this.#commands.set(call, command);
    this.#placeOf(task).append(box);
    return command;
  }

  /** A plug-in's call starts no command. @param {Extract<SessionEvent, {type: "tool_call"}>} event */
  #callPlugin({ name = "", arguments: given = "", call, task }) {
    const command = this.#addCommand({ argv: [name], call, task }, "", "running…");
    const long = given.length > ARGUMENTS_SHOWN;
    const brief = given === "{}" ? "" : ` ${given.slice(0, ARGUMENTS_SHOWN)}${long ? "…" : ""}`;
    command.box.querySelector("code")?.append(visible(brief));
    if (long) command.output.before(make("pre", "faint", plain(given)));
    command.remote = true;
  }

  /** @param {Extract<SessionEvent, {type: "command_started"}>} event */
  #start(event) {
    const command = this.#addCommand(event, "", "running…");
    this.#commands.set(event.command, command);
    command.box.open = true;
    if (event.diff) command.output.before(diffView(event.diff));
  }

  /** What was done takes the place of what was asked for. @param {Extract<SessionEvent, {type: "command_diff"}>} event */
  #showDiff(event) {
    const command = this.#commands.get(event.command);
    if (!command) return;
    command.box.querySelector(".diff")?.remove();
    command.output.before(diffView(event.diff));
    command.box.open = command.edited = true;
  }

  /** @param {Extract<SessionEvent, {type: "question"}>} event */
  #hold(event) {
    const mark = make("span", "faint warn held", "waits for your answer");
    this.#commands.get(event.command)?.state.before(mark);
    this.#held.set(event.id, mark);
  }

  /** @param {Extract<SessionEvent, {type: "command_ended"}>} event */
  #end(event) {
    const command = this.#commands.get(event.command);
    if (!command) return;
    const [kind, text] = outcome(event);
    command.state.className = `faint ${kind}`;
    command.state.textContent = text;
    command.box.open = command.edited || kind === "bad" || event.denials.length > 0;
    for (const { kind, target = "" } of event.denials) {
      command.box.append(make("p", "faint warn", visible(`The sandbox denied: ${kind} ${target}`)));
    }
  }

  /** @param {Extract<SessionEvent, {type: "command_refused"}>} event */
  #refuse(event) {
    this.#addCommand(event, "bad", "refused").output.append(visible(event.text ?? ""));
  }

  /** @param {Extract<SessionEvent, {type: "tool_result"}>} event */
  #showResult({ call = "", failed, text = "", task }) {
    const command = this.#commands.get(call);
    if (failed && !command) this.#note("warn", text, task);
    if (!command?.remote) return;
    command.state.className = `faint ${failed ? "bad" : "good"}`;
    command.state.textContent = failed ? "failed" : "✓";
    command.output.append(plain(text));
    command.box.open = failed;
  }
}
