"""What grep and list leave out and follow, grep's context, and names in another Unicode form."""

import random
import subprocess
import unicodedata

import pytest

from support.agent import texts
from support.harness import call
from support.tool import Tool
from support.trees import plant


@pytest.fixture
def tool(home, workspace):
    return Tool(home, workspace)


def git(folder, *args):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "core.quotePath=false", *args]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def needles(folder, names):
    plant(folder, dict.fromkeys(names.split(), "needle\n"))


def found(tool, **fields):
    lines = tool.ok("grep", pattern="^needle", **fields).splitlines()
    return " ".join(line.split(":")[0] for line in lines if not line.startswith("["))


def test_context_joins_what_overlaps_and_parts_what_does_not(tool, workspace):
    plant(workspace, {"a": "x\n2\nx\n4\n5\n6\nx\n", "b": "1\r\nx\r\n3\r\n4\r\n"})
    expected = "a:1:x a-2-2 a:3:x a-4-4 -- a-6-6 a:7:x -- b-1-1 b:2:x b-3-3"
    assert tool.ok("grep", pattern="x", context=1).split() == expected.split()
    assert "`context` is from 0" in tool.refused("grep", pattern="x", context=10**9)


def test_context_never_crowds_out_the_first_match(tool, workspace):
    plant(workspace, {"a": ("hay " * 50 + "\n") * 300 + "needle\n" + "hay\n" * 300})
    text = tool.ok("grep", pattern="needle", context=200, max_bytes=2000)
    assert "a-300-hay" in text and "a:301:needle\n" in text and text.endswith("for the rest]\n")


def test_case_is_ignored_in_any_script(tool, workspace):
    plant(workspace, {"a": "ÉTÉ Σοφός\n"})
    assert tool.ok("grep", pattern="été ΣΟΦΌΣ") == "[no matches]\n"
    assert tool.ok("grep", pattern="été ΣΟΦΌΣ", ignore_case=True) == "a:1:ÉTÉ Σοφός\n"


@pytest.mark.parametrize("seed", range(8))
def test_what_is_ignored_is_what_git_ignores(tool, workspace, seed):
    dice = random.Random(seed)
    folders, names = ["a", "b", "ab"], ["x.o", "y.c", "#z", "q1", "!w"]
    parts = [*folders, "*", "**", "*.o", "?.c", "a*", "[a-b]", "[!a]*b", "q[[:digit:]]", r"\#z", r"\!w", "x.o  "]
    files = {"/".join([*dice.choices(folders, k=dice.randint(0, 3)), dice.choice(names)]) for _ in range(150)}
    needles(workspace, " ".join(files))
    git(workspace, "init", "-q")
    git(workspace, "add", "--", *dice.sample(sorted(files), 8))
    git(workspace, "update-index", dice.choice(["--split-index", "--index-version=4", "--index-version=2"]))

    def pattern():
        middle = "/".join(dice.choices(parts, k=dice.choice([1, 1, 2, 3])))
        return dice.choice(["", "", "!", "/", "!/", "#"]) + middle + dice.choice(["", "", "/"])

    for _ in range(15):
        for name in (".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"):
            text = dice.choice(["\n", "\r\n"]).join(pattern() for _ in range(3))
            plant(workspace, {name: dice.choice(["", "\ufeff"]) + text})
        expected = set(git(workspace, "ls-files", "-co", "--exclude-standard").split()) & files
        assert set(found(tool).split()) == expected
        assert {line.split("\t")[0] for line in tool.ok("list", glob="**").splitlines()} & files == expected


def test_what_is_ignored_is_named_and_is_searched_when_asked_for(tool, workspace):
    needles(workspace, "src/a.c src/a.log out/b.c out/b.log cache/c.c")
    plant(workspace, {".gitignore": "*.log\nout/\n", "cache/.gitignore": "*\n"})
    assert found(tool) == found(tool, path="src") == found(tool, glob="*.c") == "src/a.c"
    assert "git ignores them: cache/c.c, out/; give one" in tool.ok("grep", pattern="absent", glob="*.c")
    assert tool.ok("list").splitlines()[1:] == [
        "cache/",
        "src/",
        "[skipped, since git ignores them: out/; give one as `path` to look there]",
    ]
    assert found(tool, path="out") == found(tool, glob="out/**") == "out/b.c out/b.log"
    assert found(tool, path="cache") == found(tool, glob="cache/*.c") == "cache/c.c"
    assert found(tool, path="src/a.log") == found(tool, glob="a.log") == found(tool, glob="**/*.log") == "src/a.log"


def test_each_repository_has_its_own_rules_in_a_subfolder_and_a_worktree_too(waldo, workspace):
    needles(workspace, "sub/kept.log")
    git(workspace, "init", "-q")
    git(workspace, "add", ".")
    plant(workspace, {".gitignore": "*.log\n", ".git/info/exclude": "mine\n"})
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "first")
    git(workspace, "worktree", "add", "-q", "../other")
    for top in (workspace, workspace.parent / "other"):
        needles(top, "sub/a.log sub/mine sub/inner/b.log")
        git(top / "sub/inner", "init", "-q")
        task = waldo.play(call("grep", pattern="needle"), "done", cwd=top / "sub")
        assert texts(task) == ["inner/b.log:1:needle\nkept.log:1:needle\n"]


def test_a_repository_of_dotfiles_hides_nothing_and_takes_no_question(waldo, home, workspace):
    git(home, "init", "-q")
    needles(workspace, "a b")
    plant(home, {".gitignore": "*\n", "work/.gitignore": "b\n"})
    assert texts(waldo.play(call("grep", pattern="needle"), "done")) == ["a:1:needle\n"]


def test_a_linked_folder_is_searched_once_and_only_inside_the_workspace(tool, home, workspace):
    needles(workspace, "lib/l.c src/s.c ../outside/o.c")
    links = {"src/shared": "../lib", "src/twin": "../lib", "lib/back": "../src", "src/up": "..", "src/self": "self"}
    for name, target in {**links, "src/away": home / "outside", "alias": "src"}.items():
        (workspace / name).symlink_to(target)
    assert found(tool) == found(tool, glob="*/**/*.c") == "lib/l.c src/s.c"
    assert found(tool, path="src") == found(tool, glob="src/**/*.c") == "src/s.c src/shared/l.c"
    assert found(tool, glob="src/twin/*") == "src/twin/l.c"
    assert tool.ok("list", path="src", glob="*.c") == "src/s.c\t7 B\nsrc/shared/l.c\t7 B\n"


@pytest.mark.parametrize(("saved", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_in_another_normal_form_is_found(waldo, workspace, saved, asked):
    real, path = (unicodedata.normalize(form, "résumés/한글 é.txt") for form in (saved, asked))
    folder = path.split("/")[0]
    plant(workspace, {real: "one\n"})
    task = waldo.play(
        call("read", path=path),
        call("write", path=path, content="two\n"),
        call("edit", path=path, old="two", new="three"),
        *(call("grep", pattern="three", **where) for where in ({"path": path}, {"path": folder}, {"glob": path})),
        *(call("list", **where) for where in ({"path": folder}, {"glob": path}, {"glob": "?? ?.txt"})),
        call("write", path=f"{folder}/new", content=""),
        "done",
    )
    assert texts(task)[0] == "one\n"
    assert texts(task)[3:9] == [f"{real}:1:three\n"] * 3 + [f"{real}\t6 B\n"] * 3
    assert [len(list(each.iterdir())) for each in workspace.iterdir()] == [2]


def test_an_exact_name_wins(tool, workspace):
    forms = {unicodedata.normalize(form, "é"): form for form in ("NFC", "NFD")}
    plant(workspace, forms)
    assert {name: tool.ok("read", path=name) for name in forms} == forms


def test_another_form_leads_through_no_link_out_of_the_workspace(tool, home, workspace):
    plant(home, {"outside/a": "text", "work/inside/a": "text"})
    for name, target in {"é": "inside", "è": "../outside"}.items():
        (workspace / unicodedata.normalize("NFD", name)).symlink_to(target)
    assert tool.ok("read", path="é/a") == "text"
    assert "cannot find" in tool.refused("read", path="è/a")


@pytest.mark.parametrize("pattern", [r"\bcafé\b", r"def \w+\("])
def test_grep_knows_the_letters_of_other_languages(tool, workspace, pattern):
    plant(workspace, {"a.py": "def café():\n"})
    assert "a.py:1:" in tool.ok("grep", pattern=pattern)


def test_a_link_does_not_lead_grep_into_what_git_ignores(tool, workspace):
    plant(workspace, {".gitignore": "out/\n", "out/a": "needle\n"})
    (workspace / "latest").symlink_to("out")
    assert "needle" not in tool.ok("grep", pattern="needle")
    assert "needle" in tool.ok("grep", pattern="needle", path="latest")
