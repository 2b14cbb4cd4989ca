// The server: signing in, REST, and the WebSocket.

const RECONNECT_MS = 1000;

// Not a cookie: a browser would send that to every port of this host, a command's dev server included.
const TOKEN_KEY = "token";

/** @typedef {Record<string, string | number | boolean>} Query */

export class Refusal extends Error {
  /** @param {number} status 0 if the server did not answer @param {string} code @param {string} text */
  constructor(status, code, text) {
    super(text);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} error */
export const isConflict = (error) => error instanceof Refusal && error.code === "conflict";

const token = () => sessionStorage.getItem(TOKEN_KEY);

/** @param {string} path @param {Query} query */
const urlOf = (path, query) => `/v1/${path}?${new URLSearchParams(/** @type {Record<string, string>} */ (query))}`;

/** @param {string} method @param {string} url @param {object} [body] */
async function request(method, url, body, secret = token()) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal(0, "unavailable", "The server does not answer. Is `waldo serve` still running?");
  });
  const reply = await response.json().catch(() => ({ error: { code: "failed", text: response.statusText } }));
  if (reply.error) throw new Refusal(response.status, reply.error.code, reply.error.text);
  return reply;
}

/** @param {string} path @param {Query} query */
export const get = (path, query = {}) => request("GET", urlOf(path, query));

/** @param {string} path @param {Query} query @param {object} [body] */
export const post = (path, query = {}, body = undefined) => request("POST", urlOf(path, query), body);

/** @param {string} path @param {Query} query */
export const remove = (path, query = {}) => request("DELETE", urlOf(path, query));

/** Spends the link, if the address has one, and takes it out of the browser's history. */
export async function signIn() {
  const link = location.hash.slice(1);
  if (!link) return;
  history.replaceState(null, "", location.pathname);
  try {
    sessionStorage.setItem(TOKEN_KEY, (await request("POST", "/v1/login", undefined, link)).token);
  } catch (error) {
    if (!token()) throw error;
  }
}

/** A WebSocket that comes back when it is lost, and delivers each event once and in order. */
export class Events {
  /** @type {WebSocket | undefined} */
  #socket;
  #after = 0;
  #retry = 0;

  /** @param {Query} query @param {(event: SessionEvent) => void} deliver @param {() => void} [lost] */
  constructor(query, deliver, lost) {
    /** @type {Promise<unknown>} settles once the first try to connect has, whichever way */
    this.tried = new Promise((tried) => {
      const connect = () => {
        const url = location.origin.replace("http", "ws") + urlOf("events", { ...query, after: this.#after });
        this.#socket = new WebSocket(url, ["waldo.v1", `bearer.${token()}`]);
        this.#socket.onopen = this.#socket.onerror = tried;
        this.#socket.onmessage = (message) => {
          /** @type {SessionEvent} */
          const event = JSON.parse(message.data);
          this.#after = event.seq ?? this.#after;
          deliver(event);
        };
        this.#socket.onclose = () => {
          this.#retry = setTimeout(connect, RECONNECT_MS);
          lost?.();
        };
      };
      connect();
    });
  }

  close() {
    clearTimeout(this.#retry);
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }
}
