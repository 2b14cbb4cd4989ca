"""Checks the messages on stdin against the ACP schema that argv names. Schemathesis's Python runs it."""

import json
import sys
from pathlib import Path

import jsonschema_rs

TYPES = {"session/update": "SessionNotification", "session/request_permission": "RequestPermissionRequest"}

definitions = json.loads(Path(sys.argv[1]).read_text())["$defs"]
validators = {
    method: jsonschema_rs.Draft202012Validator({"$defs": definitions, "$ref": f"#/$defs/{name}"})
    for method, name in TYPES.items()
}
for message in map(json.loads, sys.stdin.buffer):
    if "method" in message:
        validators[message["method"]].validate(message["params"])
