"""The diff of an edit or a write, which the user is shown."""

import base64
import json
import random
import subprocess

import pytest

from support.agent import texts
from support.harness import call
from support.tool import Tool
from support.trees import plant

MASK = "[hidden secret]"
LINES = "".join(f"line {n}\n" for n in range(1, 41))
KEY = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(8)]


@pytest.fixture
def tool(home, workspace):
    return Tool(home, workspace)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("numbers", [[1], [20], [5, 9, 30, 40]])
def test_it_is_what_diff_prints_however_the_file_was_saved(tool, workspace, encoding, end, numbers):
    edits = [{"old": f"line {n}\n", "new": f"é {n}\nmore {n}\n"} for n in numbers]
    plant(workspace, {"a": LINES.replace("\n", end).encode(encoding), "before": LINES})
    diff = tool("edit", path="a", edits=edits).diff
    plant(workspace, {"after": (workspace / "a").read_text(encoding)})
    printed = subprocess.run(["diff", "-u", "before", "after"], cwd=workspace, capture_output=True, text=True).stdout
    assert diff == printed.split("\n", 2)[2]


def test_in_the_sandbox_distant_changes_are_hunks_of_their_own(waldo, workspace):
    plant(workspace, {"a": LINES})
    task = waldo.play(call("edit", path="a", old="0\n", new="0!\n", all=True), "done")
    assert [event["diff"].count("@@ -") for event in task.of("command_diff")] == [4]
    assert texts(task) == ["edited a in 4 places, the first at line 10\n"]


def test_a_write_has_one_of_bounded_size_unless_it_is_no_text(tool):
    assert tool("write", path="a", content="x\ny").diff == "@@ -0,0 +1,2 @@\n+x\n+y\n\\ No newline at end of file\n"
    assert tool("write", path="a", content="x\ny").diff == tool("write", path="b", content=b"\0\1").diff == ""
    *shown, last = tool("write", path="c", content="123456\n" * 20000).diff.splitlines()
    assert shown[1:] == ["+123456"] * 8189 and last == f"\\ and {20000 - 8189} more lines, not shown"


def test_a_notebooks_is_of_its_cells(tool, workspace):
    cells = [{"cell_type": "raw", "source": source} for source in "abc"]
    plant(workspace, {"a.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
    diff = tool("edit", path="a.ipynb", old="a", new="a\n[cell: code]\nnew").diff
    assert diff == "@@ -1,5 +1,7 @@\n [cell 1: raw]\n a\n+[cell 2: code]\n+new\n [cell 2: raw]\n b\n [cell 3: raw]\n"


@pytest.mark.parametrize("label", ["CERTIFICATE", "PRIVATE KEY"])
def test_neither_it_nor_the_nearest_text_shows_a_secret(waldo, workspace, label):
    block = "\n".join([f"-----BEGIN {label}-----", *KEY, f"-----END {label}-----", "port: 1\n"])
    plant(workspace, {"tls.yml": block, "deep/.env": "API_KEY=deep-s3cret\nPORT=1\n"})
    task = waldo.play(
        call("edit", path="deep/.env", old="API_KEY=deep-\nPORT=1", new="x"),
        call("edit", path="deep/.env", old="PORT=1", new="PORT=2"),
        call("edit", path="tls.yml", old=f"{KEY[7][:20]}\n-----END {label}-----\nport: 11", new="x"),
        call("edit", path="tls.yml", old="port: 1", new="port: 2"),
        call("edit", path="tls.yml", old="-----BEGIN", new="-----START"),
        "done",
    )
    diffs = [event["diff"] for event in task.of("command_diff")]
    assert diffs[0] == f"@@ -1,2 +1,2 @@\n API_KEY={MASK}\n-PORT=1\n+PORT=2\n" and len(diffs) == 3
    assert f"1\tAPI_KEY={MASK}" in texts(task)[0] and "s3cret" not in task.stdout
    assert any(line in task.stdout for line in KEY) == (label == "CERTIFICATE")
