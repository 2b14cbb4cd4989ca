"""Checks an agent's messages against the ACP schema that argv names. Schemathesis's Python runs it.

Stdin has the editor's messages, an empty line, and the agent's."""

import functools
import json
import sys
from pathlib import Path

import jsonschema_rs

definitions = json.loads(Path(sys.argv[1]).read_text())["$defs"]
types = {(shape.get("x-method"), name.endswith("Response")): name for name, shape in definitions.items()}


@functools.cache
def validator(method, is_response):
    return jsonschema_rs.Draft202012Validator({"$defs": definitions, "$ref": f"#/$defs/{types[method, is_response]}"})


editors, agents = (map(json.loads, side.splitlines()) for side in sys.stdin.buffer.read().split(b"\n\n"))
asked = {message.get("id"): message["method"] for message in editors if "method" in message}
for message in agents:
    if "method" in message:
        validator(message["method"], False).validate(message["params"])
    elif "result" in message:
        validator(asked[message["id"]], True).validate(message["result"])
