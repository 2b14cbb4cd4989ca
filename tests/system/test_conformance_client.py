"""MCP's official conformance suite, with waldo as the client.

Its preview has the scenarios of revision 2026-07-28 too. A few run by default; WALDO_TEST_CONFORMANCE=all runs every
one that applies, in the release and the preview."""

import json
import os
import re
import subprocess
import sys
from fnmatch import fnmatch

import pytest

from support.harness import CACHE, ROOT

NODE = CACHE / "conformance/node/bin/node"
SUITES = {"release": "@modelcontextprotocol/conformance", "preview": "conformance-preview"}
HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"

pytestmark = pytest.mark.skipif(not NODE.exists(), reason="tests/setup/conformance.sh needs micromamba")

DO_NOT_APPLY = {
    "waldo declares no elicitation, so that only hands puts questions to the user": ["elicitation-*", "sep-2322-*"],
    "an extension, for clients that act for no person": ["auth/client-credentials-*", "auth/wif-*"],
    "an extension, for a company's identity provider": ["auth/cross-app-*", "auth/enterprise-*"],
    "an extension, for tokens that are bound to a key": ["auth/dpop*"],
    "an extension, for skills": ["sep-2640-*"],
}

# Some providers refuse that keyword, so the model is not shown it. The suite does not score this scenario.
CHECKS_THAT_DO_NOT_APPLY = {"json-schema-2020-12-preservation": {"json-schema-2020-12-client-$schema-preserved"}}

USUAL = [
    ("release", "initialize", None),
    ("preview", "auth/scope-step-up", STATELESS),
    ("preview", "auth/metadata-var3", HANDSHAKE),
    ("preview", "http-invalid-tool-headers", STATELESS),
]


def run_suite(suite, *args, **options):
    argv = [NODE, CACHE / "conformance/node_modules" / SUITES[suite] / "dist/index.js", *args]
    return subprocess.run(argv, capture_output=True, text=True, timeout=300, **options)


def cases():
    if os.environ.get("WALDO_TEST_CONFORMANCE") != "all" or not NODE.exists():
        return USUAL
    every = []
    for suite in SUITES:
        for name, revisions in re.findall(r"- (\S+) \[(.*)\]", run_suite(suite, "list", "--client").stdout):
            wires = [each for each in (HANDSHAKE, STATELESS) if each in revisions and suite == "preview"]
            if not any(fnmatch(name, pattern) for patterns in DO_NOT_APPLY.values() for pattern in patterns):
                every += [(suite, name, wire) for wire in wires or [None]]
    assert set(USUAL) < set(every)
    return every


@pytest.mark.parametrize(("suite", "scenario", "revision"), cases())
def test_the_scenario_passes(home, suite, scenario, revision):
    flags = ["--command", f"{sys.executable} -m support.conformance_client", "--scenario", scenario]
    flags += ["--timeout", "240000", "--output-dir", home, *(["--spec-version", revision] if revision else [])]
    done = run_suite(suite, "client", *flags, cwd=ROOT / "tests")
    [path] = home.rglob("checks.json")
    checks = json.loads(path.read_text())
    said = "".join((path.parent / name).read_text() for name in ("stdout.txt", "stderr.txt"))
    failed = {c["id"]: c.get("errorMessage", c["description"]) for c in checks if c["status"] in ("FAILURE", "WARNING")}
    assert failed.keys() == CHECKS_THAT_DO_NOT_APPLY.get(scenario, set()), f"{failed}\n{said}"
    assert (failed or done.returncode == 0) and "Traceback" not in said, said
    assert any(check["status"] == "SUCCESS" for check in checks)
