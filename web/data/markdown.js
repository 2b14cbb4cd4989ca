// The Markdown that models mostly write. Links and images stay as they were typed: following one could
// carry a secret away, so the reader sees where it leads and nothing loads by itself.

import { make, visible } from "./dom.js";

/** Asterisks inside a word or a path are a power or a glob. @param {string} text */
function inline(text) {
  return text.split(/(`[^`\n]+`|(?<![\w/.)\]])\*\*(?!\s|\/[^*]*\/\*)[^*\n]+\*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part[0] === "`" ? make("code", "", part.slice(1, -1)) : make("strong", "", part.slice(2, -2));
  });
}

/** @param {string} text */
export function markdown(text) {
  const blocks = document.createDocumentFragment();
  let open = /** @type {HTMLElement | null} */ (null); // the block that the next line may continue
  let fence = "";

  /** @template {HTMLElement} Block @param {Block} block */
  const start = (block) => blocks.appendChild(block);

  for (const line of text.split(/\r?\n/).map(visible)) {
    const marker = /^\s*(```+(?=[^`]*$)|~~~+)/.exec(line)?.[1];
    const heading = /^#{1,6} (.*)/.exec(line);
    const item = /^\s*(?:[-*+]|(\d{1,9})[.)]) (.*)/.exec(line);
    if (fence && marker?.startsWith(fence) && marker === line.trim()) {
      fence = "";
      open = null;
    } else if (fence) {
      open?.append(`${line}\n`);
    } else if (marker) {
      fence = marker;
      open = start(make("pre"));
    } else if (line.startsWith("|")) {
      if (open?.localName !== "pre") open = start(make("pre"));
      open?.append(`${line}\n`);
    } else if (heading || !line.trim()) {
      if (heading) start(make("h3", "", ...inline(heading[1])));
      open = null;
    } else if (item) {
      const list = item[1] ? "ol" : "ul";
      if (open?.localName !== list) open = start(make(list));
      open?.append(Object.assign(make("li", "", ...inline(item[2])), item[1] ? { value: Number(item[1]) } : {}));
    } else if (open?.localName === "p") {
      open.append(make("br"), ...inline(line));
    } else {
      open = start(make("p", "", ...inline(line)));
    }
  }
  return blocks;
}
