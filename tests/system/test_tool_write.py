"""write and edit."""

import os
import random
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.harness import call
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
        ("a\n\tif (x)\n\t\ty();\n", "if (x)\n    y();", "z", "line 2 differs only in white space"),
        ("a\nfirst\nsecond\n", "first\nsecnod", "z", "first line is at line 2"),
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


def test_a_file_that_changed_since_it_was_read_is_refused_until_read_again(tool, workspace):
    plant(workspace, {"a": "one two"})
    tool.ok("read", path="a")
    before = (workspace / "a").stat()
    plant(workspace, {"a": "one TWO"})
    os.utime(workspace / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "read it again" in tool.refused("write", path="a", content="mine")
    assert "read it again" in tool.refused("edit", path="a", old="one", new="1")
    assert (workspace / "a").read_text() == "one TWO"
    tool.ok("read", path="a")
    os.utime(workspace / "a", (0, 0))
    tool.ok("edit", path="a", old="one", new="1")
    tool.ok("edit", path="a", old="TWO", new="2")
    assert (workspace / "a").read_text() == "1 2"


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
        assert "is unchanged" in tool.refused("write", path=name, content="x" * 6000, preexec_fn=little_room)
    assert "not created" in tool.refused("write", path="new", content="x" * 6000, preexec_fn=little_room)
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"small": "precious", "large": "p" * 8000}


def test_a_read_only_file_stays_so(tool, workspace):
    plant(workspace, {"a": "old"})
    (workspace / "a").chmod(0o444)
    assert "Permission denied" in tool.refused("write", path="a", content="new")


def test_the_mask_is_never_written_over_a_secret(tool, workspace):
    plant(workspace, {".env": "KEY=abcdefgh\n"})
    assert "use `edit`" in tool.refused("write", path=".env", content="KEY=[hidden secret]\nPORT=1\n")
    assert (workspace / ".env").read_text() == "KEY=abcdefgh\n"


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
