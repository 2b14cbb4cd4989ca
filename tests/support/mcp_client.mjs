// node mcp_client.mjs MODE CALLS: makes the calls through the official client, and prints what came back.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, calls] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  { versionNegotiation: { mode: mode === "legacy" ? mode : { pin: mode } } },
);
await client.connect(new StdioClientTransport({ command: "waldo", args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
console.log(JSON.stringify({ tools, results }));
await client.close();
