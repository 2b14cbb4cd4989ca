// The server: signing in, REST, and the events' WebSocket. The types are those of openapi.json.

/** @typedef {{id: string, title?: string, running: boolean, waiting: boolean}} Session */
/** @typedef {{cost: number, priced_replies: number, unpriced_replies: number}} Bill */
/** @typedef {{step: number, added: number, changed: number, removed: number}} Changes */
/** @typedef {{kind: string, path: string, from?: string, folder: boolean}} FileEffect */
/**
 * @typedef {Changes & {kind: "command" | "undo" | "redo", argv: string[], reverts: {step: number}[], started: number,
 *   session?: string, ended: number, undone: boolean, final: boolean, lossy: boolean, beyond_undo?: string,
 *   skipped: boolean, damage?: string}} Step
 */
/** @typedef {{info: Step, files: FileEffect[], more_files: number}} HistoryEntry */
/**
 * @typedef {{applied: boolean, resumed: boolean, kind: string, steps: Step[], damaged: {text: string}[],
 *   changes: Changes & {lossy: boolean, held_bytes: number},
 *   files: FileEffect[], conflicts: number, lost: number, failed: number, merged: string[], notes: string[],
 *   obstacles: {kind: string, path: string, why: string, firm: boolean}[]}} UndoReport
 */
/**
 * @typedef {{id: string, session: string, level: string, text: string, diff?: string, once_only: boolean,
 *   wants_password: boolean, command: number, program?: string, task?: string}} Question
 */
/**
 * @typedef {{seq: number, session: string, task?: string} & (
 *   | {type: "turn_started", prompt?: string, kind: string, model?: string, images: number}
 *   | {type: "turn_ended", ending: string, reason?: string, bill?: Bill, total?: Bill}
 *   | {type: "text" | "reasoning" | "steered", text: string}
 *   | {type: "rewound", prompt?: string}
 *   | {type: "task_started", call?: string, prompt?: string, read_only: boolean}
 *   | {type: "command_diff", command: number, diff: string}
 *   | {type: "notice", kind?: string, text: string}
 *   | {type: "plan", steps: {text?: string, status?: string}[]}
 *   | {type: "usage", context_used: number, context_size: number, total?: Bill}
 *   | {type: "tool_call", call?: string, name?: string, arguments?: string}
 *   | {type: "tool_result", call?: string, failed: boolean, text?: string}
 *   | {type: "command_started", command: number, call?: string, argv: string[], cwd?: string, diff?: string}
 *   | {type: "command_output", command: number, data: string}
 *   | {type: "command_ended", command: number, exit_code: number, signal: number, timed_out: boolean,
 *      cancelled: boolean, running: boolean, duration_us: number, denials: {kind: string, target?: string}[],
 *      changes: Changes}
 *   | {type: "command_refused", call?: string, argv: string[], text?: string}
 *   | {type: "question", id: string, command: number}
 *   | {type: "question_closed", id: string, instead?: string}
 *   | {type: "error"})} SessionEvent
 */

const RECONNECT_MS = 1000;

// Not a cookie: a browser would send that to every port of this host, a command's dev server included.
const TOKEN_KEY = "token";

export class Refusal extends Error {
  /** @param {number} status 0 if the server did not answer @param {string} code @param {string} text */
  constructor(status, code, text) {
    super(text);
    this.status = status;
    this.code = code;
  }
}

/** @param {string} method @param {string} path @param {string | null} secret @param {object} [body] */
async function request(method, path, secret, body) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  const response = await fetch(`/v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal(0, "unavailable", "The server does not answer. Is `waldo serve` still running?");
  });
  const reply = await response.json().catch(() => ({ error: { code: "failed", text: response.statusText } }));
  if (reply.error) throw new Refusal(response.status, reply.error.code, reply.error.text);
  return reply;
}

/** @param {string} path */
export const get = (path) => request("GET", path, sessionStorage.getItem(TOKEN_KEY));

/** @param {string} path @param {object} [body] */
export const post = (path, body) => request("POST", path, sessionStorage.getItem(TOKEN_KEY), body);

/** Spends the link, if the address has one, and takes it out of the browser's history. */
export async function signIn() {
  const link = location.hash.slice(1);
  if (!link) return;
  history.replaceState(null, "", location.pathname);
  try {
    sessionStorage.setItem(TOKEN_KEY, (await request("POST", "login", link)).token);
  } catch (error) {
    if (!sessionStorage.getItem(TOKEN_KEY)) throw error;
  }
}

/**
 * Delivers each of a session's events once and in order, across lost connections.
 * @param {string} session
 * @param {(event: SessionEvent) => void} deliver
 * @returns {() => void} what stops it
 */
export function follow(session, deliver) {
  /** @type {WebSocket} */
  let socket;
  let after = 0;
  let retry = 0;

  function connect() {
    const url = `${location.origin.replace("http", "ws")}/v1/events?session=${session}&after=${after}`;
    socket = new WebSocket(url, ["waldo.v1", `bearer.${sessionStorage.getItem(TOKEN_KEY)}`]);
    socket.onclose = () => (retry = setTimeout(connect, RECONNECT_MS));
    socket.onmessage = (message) => {
      /** @type {SessionEvent} */
      const event = JSON.parse(message.data);
      after = event.seq ?? after;
      deliver(event);
    };
  }

  connect();
  return () => {
    clearTimeout(retry);
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
}
