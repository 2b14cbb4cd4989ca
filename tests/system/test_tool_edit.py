"""Several replacements at once, and what a model is told when one misses."""

import random

import pytest

from support.agent import shell, texts
from support.harness import call
from support.tool import Tool
from support.trees import plant

CODE = """import os


def load(path, retries=3):
    with open(path) as file:
        return parse(file.read(), strict=True)


def save(path, data):
    with open(path, "w") as file:
        file.write(render(data))
"""
LOAD = "\n4\tdef load(path, retries=3):\n5\t    with open(path) as file:"


@pytest.fixture
def tool(home, workspace):
    plant(workspace, {"a.py": CODE})
    return Tool(home, workspace)


def pairs(*edits):
    return [{"old": old, "new": new} for old, new in edits]


def test_each_replacement_works_on_what_the_last_left(tool, workspace):
    edits = [*pairs(("retries=3", "tries=5"), ("tries=5", "tries=7")), {"old": "path", "new": "name", "all": True}]
    assert tool.ok("edit", path="a.py", edits=edits) == "edited a.py in 6 places, the first at line 4\n"
    assert (workspace / "a.py").read_text() == CODE.replace("retries=3", "tries=7").replace("path", "name")


@pytest.mark.parametrize(
    ("old", "cause"),
    [("elsewhere", "was not found"), ("open(path", "occurs 2 times"), ("import os", "an earlier replacement")],
)
def test_if_one_replacement_fails_none_is_made(tool, workspace, old, cause):
    text = tool.refused("edit", path="a.py", edits=pairs(("import os", "import re"), (old, "x"), ("save", "keep")))
    assert "replacement 2 of 3" in text and cause in text
    assert (workspace / "a.py").read_text() == CODE


def test_a_call_that_lacks_a_part_removes_nothing(waldo, workspace):
    plant(workspace, {"a": "one two three"})
    calls = [
        {},
        {"edits": []},
        {"old": "one "},
        {"new": "x"},
        {"old": " three", "new": "", "edits": pairs(("two", "2"))},
    ]
    told = texts(waldo.play(*(call("edit", path="a", **arguments) for arguments in calls), "done"))
    causes = ["no replacement", "no replacement", "`new` is missing", "`old` is empty", "in 2 places"]
    assert all(cause in text for cause, text in zip(causes, told, strict=True)), told
    assert (workspace / "a").read_text() == "one 2"


def test_an_edit_works_after_a_formatter_and_a_write_still_does_not(waldo, workspace):
    plant(workspace, {"a": "x=1\ny=2\n"})
    write = call("write", path="a", content="mine")
    task = waldo.play(
        call("read", path="a"),
        shell("sed -i 's/=/ = /' a"),
        call("edit", path="a", old="y=2", new="y=3"),
        call("edit", path="a", old="y = 2", new="y = 3"),
        write,
        call("read", path="a"),
        write,
        "done",
    )
    assert [result["failed"] for result in task.results] == [False, False, True, False, True, False, False]
    assert "has changed since you read it" in texts(task)[2] and texts(task)[2].endswith("\n2\ty = 2")
    assert texts(task)[5] == "x = 1\ny = 3\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("old", "cause", "lines"),
    [
        ("def load(path,retries=3):\n\twith open(path) as file:", "only in white space", LOAD),
        ("4\tdef load(path, retries=3):\n5\t    with open(path) as file:", "line numbers", LOAD),
        ("     4→def load(path, retries=3):\n     5→    with open(path) as file:\n", "line numbers", LOAD),
        ("a.py:4:def load(path, retries=3):\na.py-5-    with open(path) as file:", "line numbers", LOAD),
        ("def load(path, retries=2):\n    with open(path) as f:", "nearest text", LOAD),
        ("with open(path, 'w') as file:", "nearest text", '\n10\t    with open(path, "w") as file:'),
        ("class Unrelated(Thing):", "Nothing in the file is like it", ""),
    ],
)
def test_a_miss_shows_the_nearest_lines_and_the_cause(tool, workspace, encoding, old, cause, lines):
    plant(workspace, {"a.py": CODE.replace("\n", "\r\n").encode(encoding)})
    first, *rest = tool.refused("edit", path="a.py", old=old, new="x").split("\n")
    assert cause in first and "".join("\n" + line for line in rest) == lines


def test_a_long_miss_is_shown_from_where_it_goes_wrong(tool, workspace):
    dice = random.Random(1)
    lines = [f"value_{n} = '{dice.randbytes(8).hex()}'\n" for n in range(1, 50001)]
    plant(workspace, {"a": "".join(lines), "wide": "".join(lines).replace("\n", "; ")})
    old = "".join(lines[30000:30100]).replace("value_30060 ", "valve_30060 ")
    text = tool.refused("edit", path="a", old=old, new="x")
    assert f":\n30059\t{lines[30058]}30060\t{lines[30059]}" in text and "read on with offset=" in text
    assert lines[30059].strip() in tool.refused("edit", path="wide", old=lines[30059].replace("'", '"'), new="x")
