// Going back to before a message: the conversation, its files, or both.

import { post } from "./api.js";
import { splitFiles } from "./attachments.js";
import { button, make } from "./dom.js";
import { addToDraft, draftKey, revise } from "./drafts.js";
import { ask } from "./notices.js";
import { go, place } from "./place.js";
import { attempt, names, tellOutcome } from "./undo.js";
import { commandLine, counted, firstLine } from "./words.js";

/** @param {Rewind} plan @param {string} prompt */
function askWhat({ prompts, files: report, jobs }, prompt) {
  const files = [...report.files, ...report.obstacles];
  const more = report.more_files ? ", among others" : "";
  const parts = [
    make("p", "", `${counted(prompts, "message")} of yours will go. A copy of the whole conversation is kept.`),
    make(
      "p",
      "",
      files.length ? `These files go back: ${names(files, report.workspace)}${more}.` : "No file has changed since.",
    ),
    ...jobs.map(({ argv }) => make("p", "warn", "This job is stopped: ", make("code", "", commandLine(argv)))),
  ];
  /** @type {[string, string][]} */
  const apart = [
    ["Conversation only", "conversation"],
    ["Files only", "files"],
  ];
  return ask(`Rewind to before “${firstLine(prompt)}”?`, parts, [...(files.length ? apart : []), ["Rewind", "both"]]);
}

/** The message goes back into the box, to be changed and sent again. @param {EventOf<"turn_started">} started */
export async function rewind({ turn, kind, prompt = "", images }) {
  const { session, workspace } = place;
  const key = draftKey();
  /** @type {(request: object) => Promise<Rewind>} */
  const send = (request) => post(`sessions/${session}/rewind`, { workspace }, { turn, ...request });
  const what = await askWhat(await send({ dry_run: true }), prompt);
  if (!what) return;
  const done = await attempt(
    (way) => send({ what, ...way }),
    ({ files }) => files,
  );
  if (!done) return;

  const { files, branch } = done.reply;
  const { words, files: attached } = splitFiles(prompt);
  if (branch) addToDraft(kind === "shell" ? `!${words}` : words, attached, key);
  if (branch && kind === "plan") revise({ plan: true }, key);
  const copy = branch ? [button("Open the copy", () => go({ workspace, session: branch }))] : [];
  const headline = files.applied ? "Rewound, and the files are back." : "Rewound.";
  const lost = branch && images ? " Attach the message's images again before you send it." : "";
  tellOutcome(workspace, headline + lost, files, done.overwritten, copy);
}
