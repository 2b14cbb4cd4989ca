"""Runs waldo-tool by itself, as hands would but unconfined."""

import os
import subprocess
from dataclasses import dataclass

import msgpack

from support.harness import BIN, PASSED_ON


@dataclass
class Output:
    failed: bool
    text: str
    media_type: str = ""
    media: bytes = b""
    diff: str = ""


class Tool:
    def __init__(self, home, folder):
        self.home = home
        self.folder = folder

    def __call__(self, name, /, cwd=None, preexec_fn=None, **fields):
        request = {"name": name, "stamps": str(self.home.parent / "stamps"), **fields}
        first = {key: request.pop(key) for key in ("old", "new", "all") if key in request}
        request["edits"] = [first] * bool(first) + request.get("edits", [])
        done = subprocess.run(
            [BIN / "waldo-tool"],
            input=msgpack.packb(request),
            cwd=cwd or self.folder,
            env={"HOME": str(self.home), **{name: os.environ[name] for name in PASSED_ON if name in os.environ}},
            capture_output=True,
            preexec_fn=preexec_fn,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        output = msgpack.unpackb(done.stdout)
        media = output.get("media_type", ""), output.get("media", b"")
        return Output(output["failed"], output["text"].decode(), *media, output.get("diff", b"").decode())

    def ok(self, name, /, **fields):
        output = self(name, **fields)
        assert not output.failed, output.text
        return output.text

    def refused(self, name, /, **fields):
        output = self(name, **fields)
        assert output.failed, output.text
        return output.text
