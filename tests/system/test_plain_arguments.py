"""A call whose arguments have one plain meaning runs, and any other goes back to the model."""

import json

import pytest

from support.harness import call

TOUCH = "touch made"


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": TOUCH, "timeout_s": "30", "background": "false", "description": "makes a file"},
        {"command": [TOUCH], "timeout_s": "", "terminal": 0, "needs": []},
        {"cmd": TOUCH, "workdir": ".", "needs": '{"admin": "False", "hosts": "none", "write": ""}'},
        {"arguments": {"command": TOUCH}},
        json.dumps(json.dumps({"command": TOUCH})),
        f"```json\n{json.dumps({'command': TOUCH})}\n```",
    ],
)
def test_a_plain_call_runs_at_once_and_asks_for_nothing(waldo, arguments):
    task = waldo.play({"name": "shell", "arguments": arguments}, "done")
    assert (waldo.workspace / "made").exists() and task.results[0]["text"] == "[exit code 0, no output]\n"
    assert task.of("command_started")[0]["level"] == "A"


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        ({"backgruond": "false", "timeout_s": "30"}, "again: `backgruond` is unknown (did you mean `background`?)"),
        ({"timeout": 30}, "`timeout` is unknown"),
        ({"cmd": "true"}, "`cmd` is unknown"),
        ({"workdir": ".", "working_directory": ".."}, "`working_directory` is unknown"),
        ({"needs": "admin"}, "`needs` must be of type object"),
        ({"needs": {"admin": "maybe"}}, "`needs.admin` must be of type boolean"),
        ({"needs": {"write": "~ /"}}, "`needs.write` must be of type array"),
        ({"needs": '{"host": ["a"]}'}, "`needs.host` is unknown"),
    ],
)
def test_a_misspelling_or_a_second_meaning_runs_nothing(waldo, extra, complaint):
    task = waldo.play(call("shell", command=TOUCH, **extra), "done")
    assert complaint in task.results[0]["text"] and not (waldo.workspace / "made").exists()


def test_a_lone_need_asks_for_just_what_a_list_of_it_does(waldo, home):
    (home / "out").mkdir()
    lone, listed = (
        waldo.play(call("shell", command=f"touch {home}/out/made", needs={"why": "a test", "write": paths}), "done")
        for paths in (f"{home}/out", [f"{home}/out"])
    )
    assert lone.results[0]["text"] == listed.results[0]["text"] and f"{home}/out" in lone.results[0]["text"]
    assert not (home / "out/made").exists()


def test_the_file_tools_know_other_agents_names(waldo):
    waldo.play(
        call("write", file_path="ports", contents="80 80 x\n"),
        call("edit", filePath="ports", old_string=80, new_string=8080, replace_all="true"),
        call("edit", path="ports", edits='[{"oldText": " x", "newText": ""}]'),
        "done",
    )
    assert (waldo.workspace / "ports").read_text() == "8080 8080\n"


def test_a_mistake_is_told_with_its_remedy(waldo):
    (waldo.workspace / "app.conf").write_text("port = 1\n")
    calls = [call("read", pattern="port", path="."), call("write", path="a"), call("chmod", path="a")]
    calls += [call("read", path="etc/app.conf"), call("read", path="etc/other.conf")]
    mixed, lacking, program, misplaced, missing = (result["text"] for result in waldo.play(*calls, "done").results)
    assert "would suit `grep`" in mixed and "`content` is required" in lacking and "would suit" not in lacking
    assert "To run a program, call `shell`" in program
    assert "did you mean app.conf?" in misplaced and "the glob **/other.conf" in missing


def test_a_script_that_is_run_by_its_bare_name_is_explained(waldo):
    (waldo.workspace / "status.py").write_text("")
    calls = [
        call("exec", argv=["status.py"]),
        call("shell", command="status.py -v"),
        call("shell", command="nosuch a.py"),
    ]
    assert ["as ./status.py" in each["text"] for each in waldo.play(*calls, "done").results] == [True, True, False]


def test_a_file_that_is_given_as_the_working_folder_is_not_said_to_be_missing(waldo):
    (waldo.workspace / "note.txt").touch()
    task = waldo.play(*(call("shell", command="cat", cwd=name) for name in ("note.txt", "gone")), "done")
    assert "note.txt is a file" in task.results[0]["text"] and "gone does not exist" in task.results[1]["text"]
