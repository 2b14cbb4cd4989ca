// Values, as the page words them.

let home = "";

/** @param {string} folder */
export function setHome(folder) {
  home = folder;
}

// All but tabs, newlines, and the joiners that emoji and some scripts need between their own characters.
const UNSEEN = /(?![\t\n]|(?<=\P{ASCII})[\u200c\u200d]\P{ASCII})[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/**
 * Spells out controls, direction overrides and what has no shape, which could make a command or a diff read as another.
 * @param {string} text
 */
export const visible = (text) =>
  text.replace(UNSEEN, (character) => `\\u${character.codePointAt(0)?.toString(16).padStart(4, "0")}`);

/** Of a line that was drawn again and again, as a progress bar is, only the last drawing. @param {string} output */
export function printed(output) {
  const lines = output.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g, "").split("\n");
  return visible(lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n"));
}

/** @param {string} text */
export const typed = (text) => visible(text.replace(/\r\n?/g, "\n"));

/** @param {string} text */
export const firstLine = (text) =>
  visible(
    text
      .trim()
      .split(/[\r\n]/, 1)[0]
      .slice(0, 200),
  );

/** @param {unknown} error */
export function reasonOf(error) {
  const text = visible(error instanceof Error ? error.message : String(error));
  return text.replace(/^[a-z](?=[a-z]* )(?!aldo)/, (letter) => letter.toUpperCase());
}

/** At or below it. @param {string} path @param {string} folder */
export const isWithin = (path, folder) => `${path}/`.startsWith(`${folder}/`);

/** From that folder if it is there, or else from home. @param {string} path @param {string} [folder] */
export function relative(path, folder) {
  if (folder && path.startsWith(`${folder}/`)) return visible(path.slice(folder.length + 1) || ".");
  return visible(home && isWithin(path, home) ? `~${path.slice(home.length)}` : path);
}

/** @param {string} path */
export const lastName = (path) => visible(path.split("/").findLast(Boolean) ?? path);

/** @param {{title?: string}} [session] */
export const titleOf = (session) => visible(session?.title || "Untitled conversation");

/**
 * A shell's script says more than the shell's name does.
 * @param {string[]} argv @param {string} [folder] where it ran
 */
export function commandLine(argv, folder) {
  if (argv.length === 3 && argv[1] === "-c" && /^(ba)?sh$/.test(argv[0])) return visible(argv[2]);
  const words = argv.map((word, index) => (index ? relative(word, folder) : visible(word)));
  return words.map((word) => (/^~?[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Changes} changes */
export function counts({ added, changed, removed }) {
  return Object.entries({ added, changed, removed })
    .flatMap(([what, count]) => (count ? [`${count} ${what}`] : []))
    .join(", ");
}

/** @param {unknown[]} facts those that are falsy are left out */
export const dotted = (facts) => facts.filter(Boolean).join(" · ");

/** @param {Capability} capability */
export const capability = ({ kind, target = "" }) => `${kind} ${relative(target)}`.trim();

/** Empty unless something is known to be spent. @param {Bill} [bill] */
export function dollars(bill) {
  if (!bill?.cost) return "";
  const digits = bill.cost < 1e5 && bill.cost % 1e4 ? 4 : 2;
  const amount = bill.cost < 100 ? "<$0.0001" : `$${(bill.cost / 1e6).toFixed(digits)}`;
  return bill.unpriced_replies ? `at least ${amount}` : amount;
}

const TIME = new Intl.DateTimeFormat([], { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

/** The day too, unless it is today. @param {number} ms */
export function moment(ms) {
  const today = new Date(ms).toDateString() === new Date().toDateString();
  return today ? TIME.format(ms) : `${DAY.format(ms)}, ${TIME.format(ms)}`;
}
