// Code in colour. Prism only splits it into tokens; its HTML is never used.

import Prism from "prismjs/components/prism-core.js";
import "prismjs/components/prism-markup.js";
import "prismjs/components/prism-css.js";
import "prismjs/components/prism-clike.js";
import "prismjs/components/prism-javascript.js";
import "prismjs/components/prism-typescript.js";
import "prismjs/components/prism-c.js";
import "prismjs/components/prism-cpp.js";
import "prismjs/components/prism-csharp.js";
import "prismjs/components/prism-java.js";
import "prismjs/components/prism-go.js";
import "prismjs/components/prism-rust.js";
import "prismjs/components/prism-python.js";
import "prismjs/components/prism-ruby.js";
import "prismjs/components/prism-bash.js";
import "prismjs/components/prism-powershell.js";
import "prismjs/components/prism-sql.js";
import "prismjs/components/prism-json.js";
import "prismjs/components/prism-yaml.js";
import "prismjs/components/prism-toml.js";
import "prismjs/components/prism-ini.js";
import "prismjs/components/prism-makefile.js";
import "prismjs/components/prism-docker.js";
import "prismjs/components/prism-diff.js";
import { make } from "./dom.js";

// A grammar is regular expressions, and some take time that grows with the square of the text.
const MAX_LENGTH = 10_000;

const ALIASES = new Map(
  Object.entries({ h: "c", cc: "cpp", hpp: "cpp", rs: "rust", sh: "bash", ps1: "powershell", mk: "makefile" })
    .concat(["mjs", "cjs", "jsx"].map((name) => [name, "js"]))
    .concat([["tsx", "ts"]]),
);

Object.assign(Prism, { manual: true });

/** @param {import("prismjs").TokenStream} stream @returns {Node | string} */
function nodeOf(stream) {
  if (typeof stream === "string") return stream;
  if (!Array.isArray(stream)) {
    const kinds = [stream.type, stream.alias ?? []].flat();
    return make("span", kinds.map((kind) => `token-${kind}`).join(" "), nodeOf(stream.content));
  }
  const nodes = document.createDocumentFragment();
  for (const token of stream) nodes.append(nodeOf(token));
  return nodes;
}

/** @param {string} code @param {string} language a name, or a file's extension */
export function highlighted(code, language) {
  const name = language.toLowerCase();
  const grammar = Prism.languages[ALIASES.get(name) ?? name];
  const known = typeof grammar === "object" && !name.startsWith("_");
  return known && code.length <= MAX_LENGTH ? nodeOf(Prism.tokenize(code, grammar)) : code;
}
