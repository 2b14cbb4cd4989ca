// A session's events, as the log shows them.

import { Command } from "./command.js";
import { make } from "./dom.js";
import { Prose } from "./markdown.js";
import { Output } from "./output.js";
import { SubAgent } from "./sub-agent.js";
import { closing, message, opening } from "./turn.js";
import { capability, commandLine, dollars, firstLine, typed, visible } from "./words.js";

const ARGUMENTS_SHOWN = 200;
const ALLOWED = new Map(
  Object.entries({ once: "once", session: "for this session", always: "always here", everywhere: "everywhere" }),
);
const PLAN_MARKS = new Map(Object.entries({ completed: "✓", in_progress: "▸" }));

export class Conversation {
  running = false;
  model = "";
  contextLeft = "";
  cost = "";
  seq = 0;

  /** @type {Map<number, Command>} by hands' number */
  #commands = new Map();
  /** @type {Map<string, Command>} by the model's call */
  #calls = new Map();
  /** @type {Set<Command>} */
  #unpainted = new Set();
  /** @type {Map<string, HTMLElement>} where a sub-agent's steps go, by its name */
  #tasks = new Map();
  /** @type {Map<string, SubAgent>} by the call that started it */
  #agents = new Map();
  /** @type {Map<string, {question: EventOf<"question">, mark?: HTMLElement}>} and the mark on what it holds */
  #asked = new Map();
  /** @type {{prose: Prose, type: string} | null} the text that is streaming in */
  #speech = null;
  /** @type {Element[]} what a retry or a fallback makes void */
  #unconfirmed = [];
  /** @type {HTMLElement | null} */
  #plan = null;
  /** @type {HTMLElement | null} */
  #closing = null;
  #kind = "";
  #log;
  #place;

  /** @param {HTMLElement} log @param {{workspace: string, session: string}} place */
  constructor(log, place) {
    this.#log = log;
    this.#place = place;
    log.replaceChildren();
  }

  /** Whether the turn waits for a command. */
  get commanding() {
    return [...this.#commands.values()].some(({ phase }) => phase === "running");
  }

  /** @param {SessionEvent} event */
  show(event) {
    this.seq = event.seq;
    if (event.type === "text" || event.type === "reasoning") return this.#say(event.type, event.text);
    if (event.type !== "command_output" && event.type !== "steered") this.#endSpeech();
    switch (event.type) {
      case "turn_started":
        return this.#startTurn(event);
      case "turn_ended":
        return this.#endTurn(event);
      case "steered":
        return this.#add(message(event.text));
      case "rewound":
        this.contextLeft = "";
        return this.#note("warn", `Rewound to before “${firstLine(event.prompt ?? "")}”.`);
      case "task_started":
        return this.#startTask(event);
      case "question":
        return this.#asked.set(event.id, { question: event, mark: this.#commands.get(event.command)?.hold() });
      case "question_closed":
        return this.#closeQuestion(event);
      case "usage":
        return this.#count(event);
      case "notice":
        if (event.kind === "retry" || event.kind === "fallback") {
          for (const element of this.#unconfirmed.splice(0)) element.remove();
        }
        return this.#note("warn", event.text);
      case "plan":
        return this.#showPlan(event.steps);
      case "command_started":
        return this.#startCommand(event);
      case "command_refused":
        return this.#refuse(event);
      case "command_diff":
      case "command_output":
      case "command_ended":
        return this.#update(event);
      case "tool_call":
        return event.name?.startsWith("mcp__") && this.#callPlugin(event);
      case "tool_result":
        return this.#showResult(event);
    }
  }

  /** Text is laid out only by this, so once a frame. */
  paint() {
    this.#speech?.prose.paint();
    for (const command of this.#unpainted) command.paint();
    this.#unpainted.clear();
  }

  /** The numbers of the commands that went on as jobs. */
  jobs() {
    return [...this.#commands].flatMap(([number, { phase }]) => (phase === "job" ? [number] : []));
  }

  /** @param {number} number @param {Job} [job] */
  showJob(number, job) {
    this.#commands.get(number)?.follow(job);
  }

  /** @template {HTMLElement} Kind @param {Kind} element @param {string} [task] */
  #add(element, task) {
    element.dataset.seq = String(this.seq);
    return (this.#tasks.get(task ?? "") ?? this.#log).appendChild(element);
  }

  /** @param {string} kind @param {string} text @param {string} [task] */
  #note(kind, text, task) {
    this.#add(make("p", `faint ${kind}`, visible(text)), task);
  }

  /** @param {EventOf<"turn_started">} event */
  #startTurn(event) {
    this.running = true;
    this.model = event.model ?? this.model;
    this.#kind = event.kind;
    this.#plan = null;
    this.#unconfirmed = [];
    this.#closing?.querySelector(".next")?.remove();
    this.#add(opening(event));
  }

  /** A waldo that was killed has told of the end of no command. @param {EventOf<"turn_ended">} event */
  #endTurn(event) {
    this.running = false;
    for (const { mark } of this.#asked.values()) mark?.remove();
    for (const agent of this.#agents.values()) agent.end(true, "");
    this.#agents.clear();
    for (const command of [...this.#commands.values(), ...this.#calls.values()]) {
      if (command.phase === "running") command.close("bad", "interrupted");
    }
    this.#closing = this.#add(closing(event, this.#kind));
  }

  /** @param {EventOf<"usage">} event */
  #count({ total, task, context_used, context_size }) {
    this.cost = dollars(total);
    if (task) return;
    this.#unconfirmed = [];
    if (context_size) this.contextLeft = `${Math.round(100 - (100 * context_used) / context_size)}% of context left`;
  }

  #endSpeech() {
    this.#speech?.prose.paint();
    this.#speech = null;
  }

  /** @param {string} type @param {string} piece */
  #say(type, piece) {
    if (this.#speech?.type !== type) {
      const prose = new Prose();
      const thought = () => make("details", "faint", make("summary", "", "Reasoning"), prose.element);
      this.#endSpeech();
      this.#speech = { prose, type };
      this.#unconfirmed.push(this.#add(type === "text" ? prose.element : thought()));
    }
    this.#speech.prose.add(piece);
  }

  /** @param {EventOf<"task_started">} event */
  #startTask(event) {
    const agent = new SubAgent(event);
    this.#agents.set(event.call ?? "", agent);
    this.#tasks.set(event.task ?? "", this.#add(agent.box));
  }

  /** @param {EventOf<"question_closed">} event */
  #closeQuestion({ id, choice, instead }) {
    const { mark, question } = this.#asked.get(id) ?? {};
    this.#asked.delete(id);
    mark?.remove();
    if (instead) this.#add(message(instead));
    if (!question || !ALLOWED.has(choice)) return;
    const what = question.caps.map(capability).join(", ") || commandLine(question.argv);
    const how = question.level === "C" ? "with the PIN" : ALLOWED.get(choice);
    this.#note(question.level === "C" ? "warn" : "", `Allowed ${how}: ${what}`, question.task);
  }

  /** @param {{text?: string, status?: string}[]} steps */
  #showPlan(steps) {
    this.#plan?.remove();
    this.#plan = this.#add(make("ul", "plan card"));
    for (const { text = "", status = "" } of steps) {
      const mark = PLAN_MARKS.get(status);
      this.#plan.append(make("li", mark ? status : "", `${mark ?? "○"} ${visible(text)}`));
    }
  }

  /** @param {{call?: string, task?: string}} event @param {Command} command */
  #addCommand({ call, task }, command) {
    if (call) this.#calls.set(call, command);
    this.#add(command.box, task);
    return command;
  }

  /** @param {EventOf<"command_started">} event */
  #startCommand(event) {
    const { workspace, session } = this.#place;
    const isTool = event.argv[0] === event.tool;
    const source = { workspace, path: `sessions/${session}/commands/${event.command}/output` };
    const output = new Output(isTool ? undefined : source);
    const command = this.#addCommand(event, new Command(commandLine(event.argv, event.cwd), output));
    command.isTool = isTool;
    this.#commands.set(event.command, command);
    command.keepOpen = this.#kind === "shell";
    if (event.diff) command.showDiff(event.diff);
  }

  /** @param {EventOf<"command_diff"> | EventOf<"command_output"> | EventOf<"command_ended">} event */
  #update(event) {
    const command = this.#commands.get(event.command);
    if (!command) return;
    this.#unpainted.add(command);
    if (event.type === "command_output") return command.output.add(event);
    if (event.type === "command_ended") return command.end(event);
    command.showEdit(event.diff);
  }

  /** @param {EventOf<"command_refused">} event */
  #refuse(event) {
    const command = this.#addCommand(event, new Command(commandLine(event.argv, this.#place.workspace)));
    command.remark("reason", event.text ?? "");
    command.close("bad", "refused");
  }

  /** @param {EventOf<"tool_call">} event */
  #callPlugin(event) {
    const given = event.arguments ?? "";
    const long = given.length > ARGUMENTS_SHOWN;
    const brief = given === "{}" ? "" : ` ${given.slice(0, ARGUMENTS_SHOWN)}${long ? "…" : ""}`;
    const command = this.#addCommand(event, new Command(visible(`${event.name}${brief}`)));
    if (long) command.output.element.before(make("p", "faint", make("code", "", typed(given))));
    command.isTool = true;
  }

  /** @param {EventOf<"tool_result">} event */
  #showResult({ call = "", failed, text = "", task }) {
    const command = this.#calls.get(call);
    const agent = this.#agents.get(call);
    if (agent) return agent.end(failed, text);
    if (!command) return failed && this.#note("warn", text, task);
    if (command.isTool) command.answer(failed, text);
    else if (command.phase === "running") command.goOn(); // the model has its answer, and no end has come
    this.#unpainted.add(command);
  }
}
