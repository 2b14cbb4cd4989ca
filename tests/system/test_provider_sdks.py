"""Hosted APIs cannot be reached from a test, so their official SDKs stand witness for both directions."""

import json
import shutil
import subprocess

from support.harness import CACHE, ROOT, call
from support.model import PNG, Model
from support.wires import USAGE, WIRES

MODULES = CACHE / "sdks/node_modules"


def test_each_sdk_understands_the_scripted_model():
    calls = [call("shell", command="echo é"), call("list")]
    with Model(then={"text": "héllo ✓", "reasoning": "let me see", "calls": calls}) as model:
        argv = [shutil.which("node"), ROOT / "tests/support/sdk_client.cjs", model.url]
        done = subprocess.run(argv, env={"NODE_PATH": str(MODULES)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    wanted = ["héllo ✓", [["shell", {"command": "echo é"}], ["list", {}]], USAGE["input"], USAGE["output"]]
    assert json.loads(done.stdout) == dict.fromkeys(WIRES, wanted)


def test_requests_have_the_sdks_types(waldo, workspace, tmp_path):
    (workspace / "dot.png").write_bytes(PNG)
    calls = [call("read", path="dot.png"), call("read", path="missing")]
    lines = ['import type { Body } from "./sdk_types";']
    for provider in [*WIRES, "openai"]:
        reasoning = "" if provider == "openai" else "hm"  # Chat Completions itself has none
        with Model({"text": "looking", "reasoning": reasoning, "calls": calls}, "done") as model:
            flags = ["--continue"] if len(lines) > 1 else []
            assert model.run(waldo, provider, flags=flags, env={"WALDO_REASONING": "high"}).answer == "done"
        lines += [f'({request.text}) satisfies Body["{provider}"];' for request in model.requests]
    lines += ["// @ts-expect-error: the check must be able to fail", lines[1].replace('"stream"', '"steam":1,"stream"')]
    (tmp_path / "requests.ts").write_text("\n".join(lines))
    (tmp_path / "node_modules").symlink_to(MODULES)
    shutil.copy(ROOT / "tests/support/sdk_types.ts", tmp_path)
    options = "--noEmit --strict --skipLibCheck --target es2022 --module preserve".split()
    argv = ["node", MODULES / "typescript/bin/tsc", *options, "requests.ts"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
