// node acp_client.mjs PLAN: prompts through the official client, printing all that an editor would see.
// Among the prompts, {method, ...params} is another message, and {prompt, once, meanwhile} takes the steps of
// `meanwhile` while that prompt runs, once the file `once` is there.
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";

const plan = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { load, choose, cancel, mcpServers = [], prompts = ["go"], clientCapabilities = {}, flags = [] } = plan;
const agent = spawn("waldo", ["acp", ...flags], { cwd: "/", stdio: ["pipe", "pipe", "inherit"] });
const seen = { updates: [], permissions: [], errors: [], replies: [], wire: "", sent: "" };
let stop, gotCommands;
const hasCommands = new Promise((resolve) => (gotCommands = resolve));

// The SDK passes over much that is malformed, so the tests check each message as it was sent.
function tap(name) {
  const decoder = new TextDecoder();
  return new TransformStream({
    transform(chunk, next) {
      seen[name] += decoder.decode(chunk, { stream: true });
      next.enqueue(chunk);
    },
  });
}
const outgoing = tap("sent");
outgoing.readable.pipeTo(Writable.toWeb(agent.stdin)).catch(() => {});

await client({ name: "test" })
  .onNotification("session/update", ({ params }) => {
    seen.updates.push({ ...params.update, in: params.sessionId });
    if (params.update.availableCommands) gotCommands();
    if (cancel && params.update.status === "in_progress" && params.update.title.includes(cancel)) stop();
  })
  .onRequest("session/request_permission", ({ params }) => {
    seen.permissions.push(params);
    return { outcome: choose ? { outcome: "selected", optionId: choose } : { outcome: "cancelled" } };
  })
  .connectWith(ndJsonStream(outgoing.writable, Readable.toWeb(agent.stdout).pipeThrough(tap("wire"))), async (editor) => {
    const where = { cwd: process.cwd(), mcpServers };
    seen.agent = await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
    seen.opened = await editor.request(load ? "session/load" : "session/new", { ...where, sessionId: load });
    const sessionId = (seen.session = load ?? seen.opened.sessionId);
    const until = async (file) => {
      while (file && !existsSync(file)) await setTimeout(10);
    };
    stop = () => until(plan.once).then(() => editor.notify("session/cancel", { sessionId }));

    async function ask(method, params) {
      const note = (error) => void seen.errors.push(error.message);
      const reply = await editor.request(method, { sessionId, ...params }).catch(note);
      seen.replies.push([method, reply ?? null]);
      return reply;
    }

    async function take(step) {
      const { method, ...params } = step;
      if (method === "session/cancel") return editor.notify(method, { sessionId });
      if (method) return ask(method, method === "session/load" ? where : params);
      const text = step.prompt ?? step;
      const ended = ask("session/prompt", { prompt: Array.isArray(text) ? text : [{ type: "text", text }] });
      await until(step.once);
      for (const each of step.meanwhile ?? []) await take(each);
      Object.assign(seen, await ended);
    }

    await hasCommands;
    for (const step of prompts) await take(step);
    seen.listed = (await editor.request("session/list", { cwd: where.cwd })).sessions;
  });
agent.stdin.end();
console.log(JSON.stringify(seen));
