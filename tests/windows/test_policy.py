"""What policy makes of Windows' paths, asked of policy itself, since its tier cannot start under Wine."""

import json

import pytest

from support.harness import call
from support.windows import ACTOR, PROGRAMS


class Judgement:
    def __init__(self, machine, printed):
        question, launch = json.loads(printed)
        self.machine, self.rules = machine, launch["confinement"]["rules"]
        self.caps = [(cap["target"], cap["level"]) for cap in question.get("caps", [])]
        self.reasons = [cap["reason"] for cap in question.get("caps", [])]
        self.env = dict(variable.split("=", 1) for variable in launch["env"])

    def access(self, path):
        path = self.machine.portable(path).lower() + "/"
        holding = [rule for rule in self.rules if path.startswith(rule["path"].lower() + "/")]
        return max(holding, key=lambda rule: len(rule["path"]), default={}).get("access", "none")


@pytest.fixture
def judge(machine, home, workspace):
    for name in ["Documents/Letter.txt", ".ssh/id", "AppData/Roaming/App/data", "Long Secret Folder/key"]:
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text("made up")
    (home / "state").mkdir()
    (home / "state/config.ini").write_text("secret_stores = ~/long secret folder\n")

    def ask(*verb, refused=False, **needs):
        text = json.dumps(needs, default=machine.path)
        done = machine.run(PROGRAMS / "judge.exe", *verb, home, text, env={"WALDO_HOME": home / "state"}, cwd=workspace)
        assert done.returncode == refused, done.stderr or done.stdout
        return done.stderr if refused else Judgement(machine, done.stdout)

    return ask


def test_home_takes_a_grant_which_leaves_its_secrets_and_appdata_closed(judge, machine, home, workspace):
    plain, granted = judge(), judge(read=["~"])
    assert plain.access(workspace / "file") == "write" and plain.access(home / "Documents") == "none"
    assert granted.caps == [(machine.portable(home), "B")] and granted.access(home / "Documents") == "read"
    for closed in ["AppData/Roaming/App", "Long Secret Folder", "state"]:
        assert granted.access(home / closed) == "list"


def test_the_temporary_folder_is_the_sessions_own(judge, machine, home):
    env = judge().env
    assert env["TEMP"] == env["TMP"] == machine.portable(home / "state/cache/session/tmp")


def test_windows_own_stores_and_folders_take_the_pin(judge):
    stores = ["$APPDATA/Microsoft/Protect", "$LOCALAPPDATA/Google/Chrome/User Data/Default"]
    asked = judge(read=[*stores, "$SYSTEMROOT/System32"], write=["$SYSTEMROOT/x", "$PROGRAMFILES/x"])
    assert [level for _, level in asked.caps] == ["C"] * 4


def test_any_host_is_the_whole_network_and_the_question_says_so(judge):
    asked = judge(hosts=["example.org"])
    assert asked.caps == [("*", "B")] and "example.org" in asked.reasons[0] and "whole network" in asked.reasons[0]
    assert "unconfined" in judge(refused=True, signal=["4"])


def test_what_is_remembered_is_given_at_the_start_to_a_command_that_names_no_need(judge, home):
    with open(home / "state/config.ini", "a") as config:
        config.write("allow_hosts = example.org\n")
    before = judge("always")
    assert before.access(home / "Documents") == "none" and not before.caps, "one host is not the whole network"
    judge("always", write=["~/Documents"], hosts=["example.org"])
    later = judge("always")
    assert later.access(home / "Documents") == "write" and ("*", "B") in later.caps


def test_no_spelling_of_a_path_lowers_its_level(judge, machine, home):
    key = home / "Long Secret Folder/key"
    exact = machine.path(key)
    short = machine.run(ACTOR, "short", key, check=True).stdout.rstrip("\0")
    spellings = [exact.upper(), exact.lower(), short, f"\\\\?\\{exact}", f"{exact}. ", exact[2:]]
    spellings += ["..\\Documents\\..\\long secret folder.\\KEY", "~/LONG SECRET FOLDER//key"]
    assert judge(read=spellings).caps == [(machine.portable(key), "C")]
    assert judge(read=["../STATE/CONFIG.INI"]).caps == [(machine.portable(home / "state/config.ini"), "stop")]


@pytest.mark.parametrize(
    "path, word",
    [
        ("../.ssh/id::$DATA", "stream"),
        ("../.ssh:$I30:$INDEX_ALLOCATION/id", "stream"),
        ("sub/CON.txt/x", "device"),
        ("nul", "device"),
        ("\\\\.\\waldo-no-such-device", "device"),
        ("\\\\?\\GLOBALROOT\\Device\\waldo-no-such-device", "device"),
    ],
)
def test_streams_and_devices_are_refused(judge, path, word):
    assert word in judge(refused=True, read=[path])


def test_a_request_cannot_name_another_network_share(machine):
    """The pure check, which opens nothing."""
    cases = {"C:/work": 1, "//one/other/work": 1, "//one/shared/work": 1, "//ONE/share/work": 0, "//one/share": 0}
    for base, refused in cases.items():
        assert machine.run(PROGRAMS / "judge.exe", "share", base, "//one/share/file").returncode == refused


def test_a_file_tool_refuses_them_too(waldo, workspace):
    task = waldo.play(call("write", path="a.txt:hidden", content="x"), call("write", path="aux.c", content="x"), "done")
    assert "stream" in task.results[0]["text"] and "device" in task.results[1]["text"]
    assert not list(workspace.iterdir())


@pytest.mark.real_windows("it has no junctions")
def test_a_junction_is_judged_by_where_it_leads(judge, machine, home, workspace):
    machine.run("cmd", "/c", "mklink", "/j", workspace / "door", home / ".ssh", check=True)
    assert judge(read=["door/id"]).caps == [(machine.portable(home / ".ssh/id"), "C")]


def test_a_path_from_the_root_is_on_the_workspaces_drive_and_not_on_hands(machine):
    cases = {"\\x": "Q:/x", "/x/../y": "Q:/y", "q:x": "Q:/work/x", "R:x": "R:/x", "x": "Q:/work/x"}
    for path, meant in cases.items():
        assert machine.run(PROGRAMS / "judge.exe", "resolve", "Q:\\work", path).stdout == meant


def test_the_kernel_is_given_no_empty_or_dot_name(machine):
    """Wine would take them, and Windows does not. Nothing is opened."""
    cases = {"C://a/./b/../c. ": r"C:\a\c. ", "C:/a/../..": "C:\\", "//one/share/../a/": r"UNC\one\share\a"}
    for path, given in (cases | {"//one/share": "UNC\\one\\share\\", "C:/.../..a": r"C:\...\..a"}).items():
        assert machine.run(PROGRAMS / "judge.exe", "spell", path).stdout == "\\\\?\\" + given
