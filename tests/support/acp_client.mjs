// node acp_client.mjs PLAN: prompts through the official client, printing all that an editor would see.
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";

const plan = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { load, choose, cancel, mcpServers = [], prompts = ["go"], clientCapabilities = {} } = plan;
const agent = spawn("waldo", ["acp"], { cwd: "/", stdio: ["pipe", "pipe", "inherit"] });
const seen = { updates: [], permissions: [], errors: [], wire: "" };
let stop, gotCommands;
const hasCommands = new Promise((resolve) => (gotCommands = resolve));

// The SDK passes over much that is malformed, so the tests check each message as it was sent.
const decoder = new TextDecoder();
const tap = new TransformStream({
  transform(chunk, next) {
    seen.wire += decoder.decode(chunk, { stream: true });
    next.enqueue(chunk);
  },
});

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
  .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout).pipeThrough(tap)), async (editor) => {
    const where = { cwd: process.cwd(), mcpServers };
    seen.agent = await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
    if (load) await editor.request("session/load", { ...where, sessionId: load });
    const sessionId = (seen.session = load ?? (await editor.request("session/new", where)).sessionId);
    stop = async () => {
      while (plan.once && !existsSync(plan.once)) await setTimeout(10);
      editor.notify("session/cancel", { sessionId });
    };
    await hasCommands;
    for (const each of prompts) {
      const prompt = Array.isArray(each) ? each : [{ type: "text", text: each }];
      const note = (error) => void seen.errors.push(error.message);
      Object.assign(seen, await editor.request("session/prompt", { sessionId, prompt }).catch(note));
    }
    seen.listed = (await editor.request("session/list", { cwd: where.cwd })).sessions;
  });
agent.stdin.end();
console.log(JSON.stringify(seen));
