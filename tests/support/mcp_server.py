"""An MCP server on stdio that misbehaves on request. Its argument says how it starts. It logs to ./mcp.log."""

import json
import os
import sys
import time

OBJECT = {"type": "object"}
COUNTED = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
BEHAVIOURS = "pid", "hang", "die", "flood", "chatter", "babble", "ask", "refuse", "fail", "long", "grow"
TOOLS = [{"name": name, "inputSchema": OBJECT} for name in BEHAVIOURS] + [{"name": "a.count", "inputSchema": COUNTED}]
GREET = {"name": "greet", "arguments": [{"name": "who", "required": True}, {"name": "how"}]}
BAD_TOOLS = [
    {"name": "two words\x1b[2J", "inputSchema": OBJECT},
    {"name": "pid", "inputSchema": OBJECT},
    {"name": "schemaless"},
    {"name": "mistyped", "inputSchema": {"type": "object", "properties": {"x": {"type": "text"}}}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def misbehave(how):
    if how == "hang":
        time.sleep(600)
    if how == "die":
        sys.exit("the disk is on fire")
    while how == "flood":
        sys.stdout.write("x" * 65536)
    while how == "chatter":
        send(method="notifications/message", params={"level": "info", "data": "x" * 100})


def run(name, arguments):
    misbehave(name)
    if name == "babble":
        print("Listening...\r\n\n[1, 2]\n{", flush=True)
        send(id=-1, result={"content": [{"type": "text", "text": "an answer to someone else"}]})
    if name == "ask":
        send(id="p", method="ping")
        send(id="s", method="sampling/createMessage", params={})
        return sys.stdin.readline() + sys.stdin.readline()
    if "code" in arguments:
        exec(arguments["code"])
    if name == "grow":
        TOOLS.append({"name": "grown", "inputSchema": OBJECT})
        send(method="notifications/tools/list_changed")
    return {"pid": str(os.getpid()), "long": "start" + "é" * 1_000_000 + "end"}.get(name, f"{name} {arguments}")


def answer(method, params, start):
    if method == "initialize":
        misbehave(start)
        version = "1999-01-01" if start == "ancient" else "2025-06-18"
        return {"result": {"protocolVersion": version, "capabilities": {"prompts": {}} if start == "prompting" else {}}}
    if method == "prompts/list":
        return {"result": {"prompts": [GREET]}}
    if method == "prompts/get":
        content = {"type": "text", "text": f"Greet {params['arguments']}"}
        return {"result": {"messages": [{"role": "user", "content": content}]}}
    if method == "tools/list" and "cursor" in params:
        return {"result": {"tools": TOOLS[3:] + (BAD_TOOLS if start == "sloppy" else [])}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS[:3], "nextCursor": "more"}}
    if params["name"] == "refuse":
        return {"error": {"code": -32602, "message": "not on Fridays"}}
    text = run(params["name"], params["arguments"])
    return {"result": {"content": [{"type": "text", "text": text}], "isError": params["name"] == "fail"}}


def main(start):
    while line := sys.stdin.readline():
        message = json.loads(line)
        with open("mcp.log", "a") as log:
            print(os.getpid(), message["method"], message.get("params", {}).get("name", ""), file=log)
        if "id" in message:
            send(id=message["id"], **answer(message["method"], message.get("params", {}), start))


if __name__ == "__main__":
    main(sys.argv[1])
