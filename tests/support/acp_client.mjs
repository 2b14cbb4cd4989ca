// node acp_client.mjs PLAN: one prompt through the official client, printing all that an editor would see.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";

const { load, choose, cancel, mcpServers = [] } = JSON.parse(process.argv[2]);
const agent = spawn("waldo", ["acp"], { cwd: "/", stdio: ["pipe", "pipe", "inherit"] });
const seen = { updates: [], permissions: [] };
let stop;

await client({ name: "test" })
  .onNotification("session/update", ({ params }) => {
    seen.updates.push(params.update);
    if (cancel && params.update.status === "in_progress") stop();
  })
  .onRequest("session/request_permission", ({ params }) => {
    seen.permissions.push(params);
    return { outcome: choose ? { outcome: "selected", optionId: choose } : { outcome: "cancelled" } };
  })
  .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (editor) => {
    const where = { cwd: process.cwd(), mcpServers };
    await editor.request("initialize", { protocolVersion: 1, clientCapabilities: {} });
    if (load) await editor.request("session/load", { ...where, sessionId: load });
    const sessionId = (seen.session = load ?? (await editor.request("session/new", where)).sessionId);
    stop = () => editor.notify("session/cancel", { sessionId });
    Object.assign(seen, await editor.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "go" }] }));
  });
agent.stdin.end();
console.log(JSON.stringify(seen));
