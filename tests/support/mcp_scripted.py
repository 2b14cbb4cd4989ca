"""An MCP server on stdio that offers what a JSON file lists, in pages. It logs each request beside that file.

A tool answers with its `result`, or else with its name and arguments. A prompt has `messages`, a resource `contents`.
"""

import json
import sys
from pathlib import Path

PATH = Path(sys.argv[1])
SCRIPT = json.loads(PATH.read_text())
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


def page_of(kind, start):
    end = start + SCRIPT.get("page", 100)
    shown = [{k: v for k, v in each.items() if k not in ("result", "messages", "contents")} for each in SCRIPT[kind]]
    return {kind: shown[start:end]} | ({"nextCursor": str(end)} if end < len(shown) else {})


def answer(method, params):
    def entry(kind, key):
        return {each[key]: each for each in SCRIPT[kind]}[params[key]]

    if method == "initialize":
        capabilities = {kind: {} for kind in ("tools", "prompts", "resources") if kind in SCRIPT}
        return {"protocolVersion": "2025-06-18", "capabilities": capabilities, "instructions": SCRIPT.get("says", "")}
    if method == "tools/call":
        echo = {"content": [{"type": "text", "text": f"{params['name']} {json.dumps(params['arguments'])}"}]}
        return entry("tools", "name").get("result", echo)
    if method == "prompts/get":
        return {"messages": entry("prompts", "name")["messages"]}
    if method == "resources/read":
        return {"contents": entry("resources", "uri")["contents"]}
    return page_of(LISTS[method], int(params.get("cursor", 0)))


for line in sys.stdin:
    message = json.loads(line)
    with PATH.with_suffix(".log").open("a") as log:
        log.write(line)
    if "id" in message:
        try:
            reply = {"result": answer(message["method"], message.get("params", {}))}
        except KeyError as missing:
            reply = {"error": {"code": -32601, "message": f"there is no {missing}"}}
        if message["method"] == SCRIPT.get("locked"):
            reply = {"error": {"code": 401, "message": "log in first"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
