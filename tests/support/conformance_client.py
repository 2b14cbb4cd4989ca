"""What MCP's conformance suite runs as its client: a user of waldo, who calls each tool and logs in when told to."""

import json
import os
import re
import sys

from support.harness import call, running_waldo, temporary_home
from support.held import HeldSession
from support.oauth import log_in
from support.plugins import configure

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
PREFIX = "mcp__suite__"
SAMPLES = {"string": "text", "number": 2, "integer": 3, "boolean": True, "object": {}, "array": []}
LOGINS_MAX = 3


def oauth():
    if SCENARIO == "auth/basic-cimd":
        return {"clientId": "https://conformance-test.local/client-metadata.json"}
    return {name: CONTEXT[name] for name in ("client_id", "client_secret") if name in CONTEXT}


def calls(tools):
    if SCENARIO == "json-schema-2020-12-preservation":
        [schema] = [tool["parameters"] for tool in tools if tool["name"].endswith("2020_12_tool")]
        return [call(PREFIX + "json_schema_echo", schema=schema)]
    if "toolCalls" in CONTEXT:
        return [call(PREFIX + each["name"], **each["arguments"]) for each in CONTEXT["toolCalls"]]
    return [call(tool["name"], **samples(tool["parameters"])) for tool in tools if tool["name"].startswith(PREFIX)]


def samples(schema):
    return {name: SAMPLES.get(schema["properties"][name].get("type")) for name in schema.get("required", [])}


def use_tools(session):
    """All that waldo said."""
    session.ask("turn", kind="tools")
    events = session.events.until("turn_ended")
    answers = [session.call(each) for each in calls(json.loads(events[-1].body.answer))]
    return "\n".join([*(event.body.text for event in events if event.type == "notice"), *answers])


def log_in_as_told(waldo, *words):
    """The suite does not say beforehand on which port its authorization server is."""
    done = log_in(waldo, *words)
    grant = re.search(r"--allow-host (localhost|127\.0\.0\.1|'?\[::1\]):(\d+)", done.stderr)
    return log_in(waldo, *words, "--allow-host", f"localhost:{grant[2]}") if grant else done


def main(url):
    with temporary_home() as home, running_waldo(home) as waldo:
        configure(waldo, suite={"url": url, "oauth": oauth()})
        with HeldSession(waldo) as session:
            for _ in range(LOGINS_MAX):
                print(said := use_tools(session))
                if not (remedy := re.search("run `waldo mcp login ([^`]*)`", said)):
                    return said if "is left out" in said else 0
                done = log_in_as_told(waldo, *remedy[1].split())
                if done.returncode:
                    return done.stderr
            return said


sys.exit(main(sys.argv[1]))
