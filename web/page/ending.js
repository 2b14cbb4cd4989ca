// How a turn ended, in the page's terms. A turn's `reason` is worded for a terminal.

import { make } from "./dom.js";
import { capability, reasonOf, visible } from "./words.js";

const FAULTS = new Map(
  Object.entries({
    key: "The model's provider did not accept waldo's key. It needs a valid one, on the computer where it runs.",
    unreachable: "waldo could not reach the model. See that its server is running and the network is up.",
    busy: "The model's provider is overloaded or failing. That usually passes soon.",
    stalled: "The model stopped in the middle of its answer.",
    quota: "The account has used up its quota with the model's provider. Add credit, or raise its limit.",
    not_found: "The provider does not know this model, or its address is wrong.",
    tls: "The model's server has a certificate that waldo does not trust.",
    policy: "The provider's policy blocks this conversation. Rewind to before the last message.",
  }),
);

/** @param {TurnEnded} ended */
export function stateOf({ ending, cut_off, unasked, unanswered }) {
  if (cut_off) return "interrupted";
  if (ending === "done") return unasked.length || unanswered.length ? "unfinished" : "done";
  return ending === "failed" ? ending : "stopped";
}

/** Empty if all went well. @param {TurnEnded} ended */
export function troubleOf({ ending, reason = ending, fault = "", cause = "", cut_off, unasked, unanswered }) {
  const left = [
    ...unasked.map((denied) => make("p", "warn", `Denied, since nobody answered: ${capability(denied)}`)),
    ...unanswered.map((command) => make("p", "warn", visible(`Not run, since nobody answered: ${command}`))),
  ];
  if (cut_off) return [make("p", "bad", "This turn was interrupted, because waldo stopped."), ...left];
  if (ending === "done") return left;
  if (ending === "cancelled") return [make("p", "", "This turn was stopped."), ...left];
  if (!FAULTS.has(fault)) return [make("p", "bad", reasonOf(reason)), ...left];
  const remedy = reason.slice(cause.length).replace(/^\W+/, "");
  return [
    make("p", "bad", FAULTS.get(fault)),
    make("p", "faint", visible(cause)),
    ...(remedy
      ? [make("details", "faint", make("summary", "", "What to check on that computer"), visible(remedy))]
      : []),
    ...left,
  ];
}
