"""MCP's official conformance suite, with `waldo mcp` as the server.

The preview of the suite has the release's scenarios too, and those of revision 2026-07-28. Some of its scenarios run by
default; WALDO_TEST_CONFORMANCE=all runs every one that applies, in both."""

import json
import os
import re
import subprocess
from fnmatch import fnmatch

import pytest

from support.harness import CACHE, call
from support.mcp_relay import relaying
from support.model import PNG

NODE = CACHE / "conformance/node/bin/node"
SUITES = {"release": "@modelcontextprotocol/conformance", "preview": "conformance-preview"}
HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"

pytestmark = pytest.mark.skipif(not NODE.exists(), reason="tests/setup/conformance.sh needs micromamba")

# The suite calls tools that a server is to make for it. Each of these calls is turned into one of a real tool.
STAND_INS = {
    "test_simple_text": call("shell", command="echo text"),
    "test_image_content": call("read", path="a.png"),
    "test_error_handling": call("read", path="missing"),
    "test_tool_with_progress": call("shell", command="sleep 4"),
    "test_streaming_elicitation": call("list"),
    "test_logging_tool": call("list"),
}

APPLY = {
    "server-initialize": [HANDSHAKE],
    "ping": [HANDSHAKE],
    "tools-list": [HANDSHAKE, STATELESS],
    "tools-call-simple-text": [HANDSHAKE, STATELESS],
    "tools-call-image": [HANDSHAKE, STATELESS],
    "tools-call-error": [HANDSHAKE, STATELESS],
    "tools-call-with-progress": [HANDSHAKE, STATELESS],
    "server-stateless": [STATELESS],
    "caching": [STATELESS],
}
USUAL = {("server-initialize", HANDSHAKE), ("tools-list", HANDSHAKE), ("server-stateless", STATELESS)}

DO_NOT_APPLY = {
    "they test the HTTP transport, and waldo serves stdio": [
        "server-session-lifecycle",
        "server-sse-multiple-streams",
        "server-sse-polling",
        "dns-rebinding-protection",
        "http-header-validation",
        "http-custom-header-server-validation",
    ],
    "waldo declares tools, and no other capability or extension": [
        "logging-set-level",
        "tools-call-with-logging",
        "completion-complete",
        "resources-*",
        "sep-2164-resource-not-found",
        "prompts-*",
        "sep-2640-skills-*",
        "tasks-*",
    ],
    "they need a tool that asks the client, and waldo's questions never go to the other agent": [
        "tools-call-sampling",
        "tools-call-elicitation",
        "elicitation-*",
        "input-required-result-*",
    ],
    "they need a tool with a certain schema or kind of result, which none of waldo's has": [
        "json-schema-2020-12",
        "tools-call-audio",
        "tools-call-embedded-resource",
        "tools-call-mixed-content",
    ],
}

# Within the scenarios that apply.
CHECKS_THAT_DO_NOT_APPLY = {
    "server-stateless": {
        "sep-2575-http-server-header-mismatch-400": "stdio has no headers",
        "sep-2575-server-rejects-undeclared-capability": "no tool of waldo's needs a capability of the client",
        "sep-2575-missing-capability-http-400": "no tool of waldo's needs a capability of the client",
    },
    "caching": {
        f"sep-2549-{name}-list-caching-hints": "waldo does not declare these"
        for name in ("prompts", "resources", "resources-templates")
    },
}


def run_suite(waldo, suite, *args):
    argv = [NODE, CACHE / "conformance/node_modules" / SUITES[suite] / "dist/index.js", *args]
    return subprocess.run(argv, env=waldo.env, cwd=waldo.home, capture_output=True, text=True, timeout=120)


def with_stand_in(message):
    if message.get("method") == "tools/call":
        message["params"].update(STAND_INS.get(message["params"]["name"], {}))
    return message


def cases():
    every = [("preview", name, revision) for name, revisions in APPLY.items() for revision in revisions]
    if os.environ.get("WALDO_TEST_CONFORMANCE") == "all":
        return every + [("release", *case[1:]) for case in every if case[2] == HANDSHAKE]
    return [case for case in every if case[1:] in USUAL]


@pytest.mark.parametrize("suite", sorted({suite for suite, *_ in cases()}))
def test_each_scenario_applies_or_has_a_reason_not_to(waldo, suite):
    listed = dict(re.findall(r"- (\S+) \[(.*)\]", run_suite(waldo, suite, "list", "--server").stdout))
    excused = {name for name in listed for names in DO_NOT_APPLY.values() if any(fnmatch(name, each) for each in names)}
    offered = {
        name: [each for each in (HANDSHAKE, STATELESS) if each in listed[name]] for name in listed.keys() - excused
    }
    assert offered == (
        APPLY if suite == "preview" else {name: [HANDSHAKE] for name in APPLY if HANDSHAKE in APPLY[name]}
    )


@pytest.mark.parametrize(("suite", "scenario", "revision"), cases())
def test_the_scenario_passes(waldo, home, workspace, suite, scenario, revision):
    (workspace / "a.png").write_bytes(PNG)
    with relaying(waldo, with_stand_in) as url:
        flags = "--url", url, "--scenario", scenario, "--spec-version", revision, "--output-dir", home / "results"
        done = run_suite(waldo, suite, "server", *flags)
    [path] = home.glob("results/*/checks.json")
    checks = json.loads(path.read_text())
    failed = {check["id"]: check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert failed.keys() == CHECKS_THAT_DO_NOT_APPLY.get(scenario, {}).keys(), done.stdout
    assert any(check["status"] == "SUCCESS" for check in checks)
