// A server of MCP's 2026-07-28 revision, on the official SDK, which checks each header against the body.
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
const { McpServer, createMcpHandler, fromJsonSchema } = require("@modelcontextprotocol/server");

const inputSchema = fromJsonSchema({
  type: "object",
  properties: {
    region: { type: "string", "x-mcp-header": "Region" },
    page: { type: "object", properties: { size: { type: "integer", "x-mcp-header": "Size" } } },
  },
});

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "mirror", version: "1" });
  server.registerTool("mirror", { inputSchema }, (input) => ({
    content: [{ type: "text", text: JSON.stringify(input) }],
  }));
  return server;
});

createServer(async (request, response) => {
  const { method, headers } = request;
  const reply = await handler.fetch(new Request("http://localhost/", { method, headers, body: request, duplex: "half" }));
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  for await (const part of reply.body ?? []) response.write(part);
  response.end();
}).listen(3001, "127.0.0.1");
