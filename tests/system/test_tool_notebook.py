"""A Jupyter notebook is read, searched and edited as its cells."""

import copy
import json

import pytest

from support.tool import Tool
from support.trees import plant

IMAGE = "iVBORw0KGgo" + "A" * 50000
OUTPUTS = [
    {"name": "stdout", "output_type": "stream", "text": ["1%\r", "code é\n"]},
    {"data": {"image/png": IMAGE, "text/plain": ["<Figure>"]}, "metadata": {"n": 1e-07}, "output_type": "display_data"},
    {"ename": "E", "evalue": "bad", "output_type": "error", "traceback": ["\x1b[31mE\x1b[0m", "bad"]},
]
NOTEBOOK = {
    "cells": [
        {
            "cell_type": "markdown",
            "metadata": {"source": 10**30},
            "source": f"# Plot\n![](data:image/png;base64,{IMAGE})",
        },
        {"cell_type": "code", "metadata": {}, "outputs": OUTPUTS, "source": ['code = "é\\n"\n', "print(code)"]},
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": []},
    ],
    "metadata": {},
    "nbformat": 4,
    "nbformat_minor": 4,
}
SHOWN = """[cell 1: markdown]
# Plot
![](data:image/png;base64,[left out])
[cell 2: code]
code = "é\\n"
print(code)
[output]
code é
[output]
<Figure>
[image/png is left out]
[error]
E
bad
[cell 3: code]

"""
SAVERS = {
    "jupyter": lambda notebook: json.dumps(notebook, indent=1, ensure_ascii=False) + "\n",
    "windows": lambda notebook: "\ufeff" + json.dumps(notebook, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
    "compact": lambda notebook: json.dumps(notebook, separators=(",", ":"), ensure_ascii=False),
}
SAVED = SAVERS["jupyter"](NOTEBOOK)


@pytest.fixture
def tool(home, workspace):
    plant(workspace, {"a.ipynb": SAVED})
    return Tool(home, workspace)


def test_cells_are_shown_paged_and_searched_by_the_same_lines(tool):
    assert tool.ok("read", path="a.ipynb").startswith(SHOWN + "[a notebook")
    page = tool.ok("read", path="a.ipynb", offset=6, limit=1, line_numbers=True)
    assert page.startswith("6\tprint(code)\n[lines 6-6 of 16; read on with offset=7]")
    assert tool.ok("grep", pattern="print|AAAA") == "a.ipynb:6:print(code)\n"


@pytest.mark.parametrize(
    "text", [SAVED[:300], "[]", '{"nbformat": 4, "cells": [1]}', '{"nbformat": 3, "worksheets": []}']
)
def test_a_malformed_one_is_the_text_that_it_is(tool, workspace, text):
    plant(workspace, {"a.ipynb": text})
    assert tool.ok("read", path="a.ipynb") == text
    tool.ok("write", path="a.ipynb", content=SAVED)


@pytest.mark.parametrize("saver", SAVERS)
def test_edits_in_the_text_that_was_shown_change_no_other_byte(tool, workspace, saver):
    plant(workspace, {"a.ipynb": SAVERS[saver](NOTEBOOK)})
    edits = [
        {"old": '"é\\n"\nprint(code)', "new": '"\\t"\nif code:\n    print(code)'},
        {"old": "code", "new": "text", "all": True},
        {"old": "# Plot", "new": "# Chart"},
        {"old": "[cell 3: code]\n\n", "new": "[cell: code]\nnew()\nmore()\n[cell: markdown]\nThe end\n"},
    ]
    tool.ok("edit", path="a.ipynb", edits=edits)
    expected = copy.deepcopy(NOTEBOOK)
    cells = expected["cells"]
    cells[0]["source"] = cells[0]["source"].replace("Plot", "Chart")
    cells[1]["source"] = ['text = "\\t"\n', "if text:\n", "    print(text)"]
    cells[2:] = [
        {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": [], "source": ["new()\n", "more()"]},
        {"cell_type": "markdown", "metadata": {}, "source": ["The end"]},
    ]
    assert (workspace / "a.ipynb").read_bytes() == SAVERS[saver](expected).encode()


def test_its_json_can_be_edited_too(tool, workspace):
    tool.ok("edit", path="a.ipynb", old='"nbformat_minor": 4', new='"nbformat_minor": 5')
    tool.ok("edit", path="a.ipynb", old="print(code)", new="print(code)\n[cell: raw]\nnote")
    cells = json.loads((workspace / "a.ipynb").read_text())["cells"]
    assert cells[1] == NOTEBOOK["cells"][1] and cells[2]["id"] and cells[2]["source"] == ["note"]


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("<Figure>", "x", "cannot be edited"),
        ("print(code)\n[output]", "x", "cannot be edited"),
        ("print(cod)", "x", "\n6\tprint(code)"),
        ("print(code)", "print(code)\n[cell 3: code]\nx", "the line [cell: code]"),
        ("[cell 2: code]", "[cell 2: markdown]", "keeps its number and type"),
        ("[cell 1: markdown]\n", "", "must be a cell's heading"),
        ("[cell 3: code]", "x[cell 3: code]", "a line to itself"),
        ('"nbformat": 4,', '"nbformat": 4', "would not be a notebook"),
    ],
)
def test_an_edit_that_would_damage_it_is_refused(tool, workspace, old, new, remedy):
    assert remedy in tool.refused("edit", path="a.ipynb", old=old, new=new)
    assert (workspace / "a.ipynb").read_text() == SAVED


def test_write_drops_no_outputs_unseen(tool, workspace):
    tool.ok("read", path="a.ipynb")
    assert "would drop outputs" in tool.refused("write", path="a.ipynb", content="{}")
    assert "stored as JSON" in tool.refused("write", path="new.ipynb", content=SHOWN)
    assert [path.read_text() for path in workspace.iterdir()] == [SAVED]
    tool.ok("write", path="new.ipynb", content=SAVED)
    tool.ok("write", path="new.ipynb", content=SAVERS["compact"](NOTEBOOK))


def one_cell(workspace, source):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": [], "source": source}
    whole = {"cells": [cell], "metadata": {"kernelspec": {"name": "python3"}}, "nbformat": 4, "nbformat_minor": 4}
    (workspace / "a.ipynb").write_text(json.dumps(whole, indent=1))
    return lambda: json.loads((workspace / "a.ipynb").read_text())


def test_a_miss_in_a_notebooks_cells_is_not_applied_to_its_json(tool, workspace):
    load = one_cell(workspace, ["df['name']"])
    tool.refused("edit", path="a.ipynb", old='"name"', new='"label"')
    assert load()["metadata"] == {"kernelspec": {"name": "python3"}}


def test_a_cell_that_is_split_in_a_crlf_source_gains_no_stray_cr(tool, workspace):
    load = one_cell(workspace, ["a = 1\r\n", "b = 2"])
    tool.ok("edit", path="a.ipynb", old="a = 1", new="import os\n[cell: code]\na = 1")
    assert load()["cells"][0]["source"] == ["import os"]
