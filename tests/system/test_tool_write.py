"""write and edit."""

import errno
import os
import random
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor

import msgpack
import pytest

from support.agent import shell
from support.confined import without
from support.harness import BIN, call
from support.held import HeldSession
from support.model import Model
from support.small_disk import fill, small_disk
from support.tool import Tool
from support.trees import plant


@pytest.fixture
def tool(home, workspace):
    return Tool(home, workspace)


@pytest.fixture
def edited(tool, workspace):
    def edit(before, old, new, **more):
        plant(workspace, {"a": before})
        tool.ok("edit", path="a", old=old, new=new, stamps=None, **more)
        return (workspace / "a").read_bytes()

    return edit


def test_write_makes_exactly_the_bytes_with_the_usual_permissions(tool, workspace):
    tool.ok("write", path="new/deep/a", content=b"\xef\xbb\xbfa\r\nb\0\xff", preexec_fn=lambda: os.umask(0o027))
    assert (workspace / "new/deep/a").read_bytes() == b"\xef\xbb\xbfa\r\nb\0\xff"
    assert [(workspace / name).stat().st_mode & 0o777 for name in ("new", "new/deep/a")] == [0o750, 0o640]
    tool.ok("write", path="new/deep/a", content="")
    assert (workspace / "new/deep/a").read_bytes() == b""


@pytest.mark.parametrize(
    "change", [{"name": "write", "content": "new\n"}, {"name": "edit", "old": "old", "new": "new"}]
)
def test_a_change_keeps_the_mode_and_the_links(tool, workspace, change):
    plant(workspace, {"a": "old\n"})
    (workspace / "a").chmod(0o751)
    os.link(workspace / "a", workspace / "hard")
    (workspace / "soft").symlink_to("a")
    tool.ok("read", path="a")
    tool.ok(change["name"], path="soft", **change)
    assert (workspace / "soft").is_symlink()
    assert (workspace / "hard").read_text() == "new\n"
    assert (workspace / "a").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_edit_follows_the_encoding_and_the_line_ends(edited, encoding, end):
    def saved(text):
        return ("\ufeff" * ("16" in encoding) + text.replace("\n", end)).encode(encoding)

    assert edited(saved("naïve\ncafé\nend\nlast"), "café\nend", "thé\nvert\nfin") == saved(
        "naïve\nthé\nvert\nfin\nlast"
    )


@pytest.fixture
def rewritten(tool, workspace):
    def rewrite(before, content):
        plant(workspace, {"a": before})
        tool.ok("read", path="a")
        tool.ok("write", path="a", content=content)
        return (workspace / "a").read_bytes()

    return rewrite


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_write_follows_the_encoding_and_the_line_ends(rewritten, encoding, end):
    def saved(text):
        return ("\ufeff" * ("16" in encoding) + text.replace("\n", end)).encode(encoding)

    for content in ("naïve\nthé 😀\nvert\nlast\n", "all\nnew", "naïve\ncafé\nlast\n", "naïve\n"):
        assert rewritten(saved("naïve\ncafé\nlast\n"), content) == saved(content)


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"a\r\nb\nc\r\nd\n", "a\nb\nC\nd\n", b"a\r\nb\nC\r\nd\n"),
        (b"a\r\nb\r\n", "a\r\nB\r\n", b"a\r\nB\r\n"),
        (b"a\nb\n", "a\r\nb\r\n", b"a\r\nb\r\n"),
        (b"\xef\xbb\xbfa", "\ufeffb", b"\xef\xbb\xbfb"),
        (b"a", "\ufeffb", b"\xef\xbb\xbfb"),
        (b"\xff\xfe", "b", b"\xff\xfeb\0"),
        (b"\xff\xfea\0\r\0\n\0b", "c\n", b"\xff\xfec\0\r\0\n\0"),
        ("a \ufffd", "b \ufffd", "b \ufffd".encode()),
    ],
)
def test_a_write_keeps_mixed_line_ends_and_takes_those_that_it_is_given(rewritten, before, content, after):
    assert rewritten(before, content) == after


@pytest.mark.parametrize("before", [b"caf\xe9 1", b"\xff\xfe\0\xd8 \x001\0", b"x" * 9000 + b"\0 1"], ids=len)
def test_what_was_shown_as_a_replacement_character_is_not_written_back(tool, workspace, before):
    plant(workspace, {"a": before})
    shown = tool.ok("read", path="a").splitlines()[0]
    assert "use `edit` around them" in tool.refused("write", path="a", content=shown.replace("1", "2"))
    assert (workspace / "a").read_bytes() == before


def test_only_a_file_that_was_read_to_its_end_is_replaced(tool, workspace):
    text = "".join(f"{n}\n" for n in range(1, 10))
    plant(workspace, {"a": text})

    def refusal():
        return tool.refused("write", path="a", content="mine")

    assert "you have not read" in refusal()
    tool.ok("grep", pattern=".", path="a")
    tool.ok("read", path="a", offset=-3)
    tool.refused("read", path="a", offset=99)
    tool.ok("edit", path="a", old="9", new="nine")
    assert "you have not read" in refusal()
    tool.ok("read", path="a", limit=4)
    tool.ok("read", path="a", offset=6)
    assert "`read` on with offset=5" in refusal()
    assert (workspace / "a").read_text() == text.replace("9", "nine")
    tool.ok("read", path="a", offset=5)
    tool.ok("read", path="a", limit=1)
    tool.ok("edit", path="a", old="nine", new="9")
    tool.ok("write", path="a", content="mine")
    assert (workspace / "a").read_text() == "mine"


def test_the_remedy_leads_through_a_long_line(tool, workspace):
    plant(workspace, {"a": "word " * 1000})
    tool.ok("read", path="a", max_bytes=2048)
    for _ in range(2):
        offset, column = re.search(r"offset=(\d+) column=(\d+)", tool.refused("write", path="a", content="x")).groups()
        tool.ok("read", path="a", offset=int(offset), column=int(column), max_bytes=2200)
    tool.ok("write", path="a", content="x")


def test_pages_of_two_versions_do_not_add_up(tool, workspace):
    plant(workspace, {"a": "1\n2\n"})
    tool.ok("read", path="a", limit=1)
    plant(workspace, {"a": "one\n2\n"})
    tool.ok("read", path="a", offset=2)
    assert "you have not read" in tool.refused("write", path="a", content="mine")


def test_where_nothing_can_be_lost_nothing_need_be_read(tool, workspace):
    plant(workspace, {"empty": "", "same": "one\r\n"})
    for name, content in [("empty", "a"), ("same", "one\n"), ("own", "1"), ("own", "2")]:
        tool.ok("write", path=name, content=content)
    assert [(workspace / name).read_bytes() for name in ("empty", "same", "own")] == [b"a", b"one\r\n", b"2"]


def test_a_file_that_cannot_be_shown_is_not_replaced(tool, workspace):
    plant(workspace, {"a": b"\0\1data"})
    tool.ok("read", path="a")
    assert "remove it first" in tool.refused("write", path="a", content="text")
    assert (workspace / "a").read_bytes() == b"\0\1data"


def test_what_was_read_belongs_to_its_conversation_and_ends_with_an_undo(waldo, workspace):
    plant(workspace, {"d/a": "theirs"})
    (workspace / "link").symlink_to("d")
    write = call("write", path="d/../d/a", content="mine")
    first = waldo.play(shell("cat d/a"), write, call("read", path="link/a"), "done")
    assert [result["failed"] for result in first.results] == [False, True, False]
    with HeldSession(waldo) as other:
        assert "you have not read" in other.call(write)
    waldo("stop")
    for undone in (False, True):
        with Model(write, "done") as model:
            (result,) = model.run(waldo, flags=["--resume", first.session]).results
        assert result["failed"] == undone == ("read it again" in result["text"])
        assert (workspace / "d/a").read_text() == ("theirs" if undone else "mine")
        waldo("undo")


@pytest.mark.parametrize("new", ["n" * 100, "n" * 9000], ids=["shorter", "longer"])
@pytest.mark.parametrize("name", ["write", "edit"])
def test_a_kill_at_any_call_leaves_no_file_short(tool, workspace, name, new):
    old = "o" * 5000
    request = msgpack.packb({"name": name, "path": "a", "content": new, "edits": [{"old": old, "new": new}]})
    kills = 0
    for syscall, nth in [("write", 1), ("write", 2), ("ftruncate", 1)]:
        plant(workspace, {"a": old})
        argv = ["strace", "-P", workspace / "a", "-e", f"inject={syscall}:signal=KILL:when={nth}", BIN / "waldo-tool"]
        argv = without("prctl", errno.EPERM, *argv)  # or it would hide its files from strace
        kills += b"killed by SIGKILL" in subprocess.run(argv, input=request, cwd=workspace, capture_output=True).stderr
        left = (workspace / "a").read_text()
        assert left.startswith((old, new))
    assert kills == 2


def test_a_full_disk_leaves_the_file_as_it_was(waldo, workspace):
    with small_disk(waldo, "4M", with_workspace=True) as (_, inside), HeldSession(waldo) as session:
        plant(inside, {"a": "precious\n"})
        session.call(call("read", path="a"))
        session.call(call("write", path="first", content="step"))
        fill(inside, leaving=600 << 10)
        large = "x" * (700 << 10)
        for change in (call("write", path="a", content=large), call("edit", path="a", old="precious", new=large)):
            assert "a is unchanged" in session.call(change)
            assert (inside / "a").read_text() == "precious\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", b"a\r\nb\nC\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", b"A\r\nb\nc\r\nD\n"),
        (b"a\nb\r\n", "b", "b\nc", b"a\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb\r\n", "a\n", "x\r\n", b"x\r\nb\r\n"),
        (b"a\nb\n", "a\n", "a\r\n", b"a\r\nb\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        ("é é \udcff x".encode(errors="surrogateescape"), "x", "ü", "é é \udcff ü".encode(errors="surrogateescape")),
        (b"caf\xe9\r\nold \x80\r\n", "old", "a\nb", b"caf\xe9\r\na\r\nb \x80\r\n"),
        (b"\0\1\r\n\xfe old", "old", "a\nb", b"\0\1\r\n\xfe a\nb"),
        ("\u6100\u0100 a".encode("utf-16"), "a", "😀", "\u6100\u0100 😀".encode("utf-16")),
        (b"a $1 .* b", ".*", "\\1$&", b"a $1 \\1$& b"),
    ],
)
def test_an_edit_changes_no_other_byte(edited, before, old, new, after):
    assert edited(before, old, new) == after


def test_all_agrees_with_a_plain_replace(edited):
    dice = random.Random(1)
    for _ in range(150):
        text, new = ("".join(dice.choices("ab\n", k=dice.randint(*size))) for size in ((5, 30), (0, 5)))
        start = dice.randrange(len(text) - 1)
        old = text[start : start + dice.randint(1, 4)]
        end, encoding = dice.choice(["\n", "\r\n"]), dice.choice(["utf-8", "utf-16"])
        if old != new and "\n" in text:
            after = edited(text.replace("\n", end).encode(encoding), old, new, all=True)
            assert after == text.replace(old, new).replace("\n", end).encode(encoding), (text, old, new)


@pytest.mark.parametrize(
    ("before", "old", "new", "remedy"),
    [
        ("x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        ("aaa", "aa", "b", "2 times"),
        (
            "a\n\tif (x)\n\t\ty();\n",
            "if (x)\n    y();",
            "z",
            "only in white space; copy it exactly, without the numbers:\n2\t\tif (x)\n3\t\t\ty();",
        ),
        ("a\nfirst\nsecond\n", "first\nsecnod", "z", "numbers:\n2\tfirst\n3\tsecond"),
        ("a", "b", "c", "not found"),
        ("", "b", "c", "not found"),
        ("a", "", "c", "`old` is empty"),
        ("a", "a", "a", "the same"),
        ("KEY=abcdefgh", "KEY=[hidden secret]", "", "edit around it"),
        ("café".encode("latin-1"), "caf\ufffd", "tea", "not UTF-8; edit around it"),
    ],
)
def test_a_bad_edit_says_how_to_mend_it_and_changes_nothing(tool, workspace, before, old, new, remedy):
    plant(workspace, {"a": before})
    saved = (workspace / "a").read_bytes()
    assert remedy in tool.refused("edit", path="a", old=old, new=new)
    assert (workspace / "a").read_bytes() == saved


def test_the_model_is_told_when_it_mixes_or_drops_an_older_encoding(tool, workspace):
    plant(workspace, {"a": "café 1".encode("latin-1")})
    assert tool.ok("read", path="a").startswith("caf\ufffd 1\n[the file is not all UTF-8")
    assert "UTF-8" not in tool.ok("edit", path="a", old="1", new="2")
    assert "written as UTF-8" in tool.ok("edit", path="a", old="2", new="½")
    assert "those are gone" in tool.ok("write", path="a", content="tea")


def test_a_file_that_changed_since_it_was_read_is_not_replaced_until_read_again(tool, workspace):
    plant(workspace, {"a": "one two"})
    tool.ok("read", path="a")
    before = (workspace / "a").stat()
    plant(workspace, {"a": "one TWO"})
    os.utime(workspace / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "read it again" in tool.refused("write", path="a", content="mine")
    assert (workspace / "a").read_text() == "one TWO"
    tool.ok("read", path="a")
    os.utime(workspace / "a", (0, 0))
    tool.ok("edit", path="a", old="one", new="1")
    tool.ok("write", path="a", content="mine")
    assert (workspace / "a").read_text() == "mine"


def test_parallel_edits_of_one_file_all_land(tool, workspace):
    plant(workspace, {"a": "".join(f"<{n}>" for n in range(24)) + " " * 10**6})
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: tool.ok("edit", path="a", old=f"<{n}>", new=f"({n}) "), range(24)))
    assert (workspace / "a").read_text().split() == [f"({n})" for n in range(24)]


def test_a_write_that_runs_out_of_room_loses_nothing(tool, workspace):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    plant(workspace, {"small": "precious", "large": "p" * 8000})
    for name in ("small", "large"):
        tool.ok("read", path=name)
        assert "is unchanged" in tool.refused("write", path=name, content="x" * 6000, preexec_fn=little_room)
    assert "not created" in tool.refused("write", path="new", content="x" * 6000, preexec_fn=little_room)
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"small": "precious", "large": "p" * 8000}


def test_a_read_only_file_stays_so(tool, workspace):
    plant(workspace, {"a": "old"})
    (workspace / "a").chmod(0o444)
    assert "Permission denied" in tool.refused("write", path="a", content="new", stamps=None)


def test_an_edit_takes_linear_time_and_has_a_limit(tool, workspace):
    plant(workspace, {"a": "a" * 4 * 10**6})
    assert "not found" in tool.refused("edit", path="a", old="a" * 10**6 + "b", new="c")
    assert "over 64 MiB" in tool.refused("edit", path="a", old="a", new="b" * 10**4, all=True)
    os.truncate(workspace / "a", 2**30)
    assert "`shell`" in tool.refused("edit", path="a", old="a", new="b")


def test_in_the_sandbox_a_stale_file_is_refused_and_an_edit_can_be_undone(waldo, workspace):
    before = "un\r\ndeux\r\nété\r\n".encode("utf-16")
    plant(workspace, {"a": before, "b": "old"})
    task = waldo.play(
        call("read", path="b"),
        call("shell", command="echo theirs >b"),
        call("write", path="b", content="mine"),
        call("edit", path="a", old="deux\nété", new="2\nhiver"),
        "done",
    )
    assert [result["failed"] for result in task.results] == [False, False, True, False]
    assert (workspace / "b").read_text() == "theirs\n"
    assert (workspace / "a").read_bytes() == "un\r\n2\r\nhiver\r\n".encode("utf-16")
    waldo("undo", check=True)
    assert (workspace / "a").read_bytes() == before


def test_a_read_only_file_is_named_as_the_cause(tool, workspace):
    plant(workspace, {"a": "old"})
    (workspace / "a").chmod(0o444)
    assert "read-only" in tool.refused("edit", path="a", old="old", new="new", stamps=None)
