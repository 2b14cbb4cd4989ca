// Files that go with a message. An image goes as one, and a text file inside the prompt.

import { make } from "./dom.js";

/** @typedef {{name: string, text?: string, image?: string, type?: string}} Attachment `image` is in base64 */

// The API's limits.
const TEXT_MAX_BYTES = 2 ** 20;
const IMAGE_MAX_BYTES = 3.75 * 2 ** 20;

const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const THUMBNAIL_PX = 64;

/** @param {File} file @param {"readAsText" | "readAsDataURL"} how @returns {Promise<string>} */
function contentsOf(file, how) {
  return new Promise((done, fail) => {
    const reader = new FileReader();
    reader.onload = () => done(String(reader.result));
    reader.onerror = () => fail(new Error(`${file.name} cannot be read. If it is a folder, attach the files in it.`));
    reader[how](file);
  });
}

/** @param {File} file @returns {Promise<Attachment>} */
export async function attachmentOf(file) {
  const { name, type, size } = file;
  const remedy = "Put it in the workspace, and name it in your message.";
  if (IMAGE_TYPES.test(type)) {
    if (size > IMAGE_MAX_BYTES) throw new Error(`${name} is over 3.75 MiB, the limit for an image. Scale it down.`);
    return { name, type, image: (await contentsOf(file, "readAsDataURL")).split(",")[1] };
  }
  if (size > TEXT_MAX_BYTES) throw new Error(`${name} is over 1 MiB, the limit for a message. ${remedy}`);
  const text = await contentsOf(file, "readAsText");
  if (/[\0\ufffd]/.test(text)) {
    throw new Error(`${name} is neither Unicode text nor a PNG, JPEG, GIF or WebP image. ${remedy}`);
  }
  return { name, text: text.replace(/\r\n?/g, "\n").replace(/\n$/, "") };
}

/**
 * On a canvas, since the content security policy lets no image come from the page's own data.
 * @param {Attachment} attachment
 */
export function thumbnail({ image = "", type }) {
  const canvas = make("canvas", { width: THUMBNAIL_PX, height: THUMBNAIL_PX, ariaHidden: "true" });
  const bytes = Uint8Array.from(atob(image), (character) => character.charCodeAt(0));
  createImageBitmap(new Blob([bytes], { type })).then(
    (bitmap) => {
      const side = Math.min(bitmap.width, bitmap.height);
      canvas.getContext("2d")?.drawImage(bitmap, 0, 0, side, side, 0, 0, THUMBNAIL_PX, THUMBNAIL_PX);
    },
    () => canvas.remove(),
  );
  return canvas;
}

/** @param {string} words @param {Attachment[]} attachments */
export function joinFiles(words, attachments) {
  const files = attachments.flatMap(({ name, text }) =>
    text === undefined ? [] : [`<file name=${JSON.stringify(name)}>\n${text}\n</file>`],
  );
  const names = () => `Attached: ${attachments.map(({ name }) => name).join(", ")}`;
  return [words.trim() ? words : names(), ...files].join("\n\n");
}

/** The reverse, for showing. @param {string} prompt */
export function splitFiles(prompt) {
  const [words, ...parts] = prompt.split(/\n\n<file name="(.{0,1000})">\n/);
  const files = [];
  for (let index = 0; index < parts.length; index += 2) {
    files.push({ name: parts[index], text: parts[index + 1].replace(/\n<\/file>$/, "") });
  }
  return { words, files };
}
