// node mcp_client.mjs PLAN: makes the calls through the official client, and prints what came back.
// Among the calls, {roots} changes the folders that the client offers.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

let { revision, calls, cwd, roots, flags = [] } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const legacy = revision === "legacy";
const client = new Client(
  { name: "test", version: "1" },
  {
    versionNegotiation: { mode: legacy ? revision : { pin: revision } },
    capabilities: roots ? { roots: { listChanged: true } } : {},
  },
);
const address = (root) => ({ uri: root.includes("://") ? root : pathToFileURL(root).href });
if (roots) client.setRequestHandler("roots/list", () => ({ roots: roots.map(address) }));
await client.connect(new StdioClientTransport({ command: "waldo", args: ["mcp", ...flags], env: process.env, cwd }));
const { tools } = await client.listTools();
const results = [];
const progress = [];
for (const call of calls) {
  if (call.roots) {
    roots = call.roots;
    if (legacy) await client.sendRootsListChanged();
  } else {
    const onprogress = (told) => progress.push(told);
    results.push(await client.callTool(call, { onprogress }).catch(({ code, message }) => ({ code, message })));
  }
}
console.log(JSON.stringify({ tools, results, progress }));
await client.close();
