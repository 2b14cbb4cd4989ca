"""read, grep and list."""

import os
import re
import resource

import pytest

from support.harness import SANITIZED
from support.tool import Tool
from support.trees import plant

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


@pytest.fixture
def tool(home, workspace):
    return Tool(home, workspace)


def numbered(count):
    return "".join(f"line {n}\n" for n in range(1, count + 1))


def pages(tool, path, max_bytes, **more):
    """Follows each footer, as a model would."""
    where = {}
    while True:
        text = tool.ok("read", path=path, max_bytes=max_bytes, **where, **more)
        assert len(text.encode()) <= max_bytes
        body, _, footer = text.rpartition("[lines ")
        where = {name: int(value) for name, value in re.findall(r"(offset|column)=(\d+)", footer)}
        yield body[:-1] if "column" in where else body
        if not where:
            return


def test_a_small_file_is_given_exactly(tool, workspace):
    plant(workspace, {"a": "één\n\ttwo  \nno end", "empty": ""})
    assert tool.ok("read", path="a") == "één\n\ttwo  \nno end"
    assert tool.ok("read", path="empty") == "[the file is empty]\n"


def test_offset_and_limit_pick_lines(tool, workspace):
    plant(workspace, {"a": numbered(10)})
    assert tool.ok("read", path="a", offset=3, limit=2) == "line 3\nline 4\n[lines 3-4 of 10; read on with offset=5]\n"
    assert tool.ok("read", path="a", offset=-2) == "line 9\nline 10\n[lines 9-10 of 10]\n"
    assert tool.ok("read", path="a", offset=-(2**63), limit=2**63 - 1) == numbered(10)
    assert "has 10 lines" in tool.refused("read", path="a", offset=11)
    assert "negative" in tool.refused("read", path="a", limit=-1)


@pytest.mark.parametrize(
    "text",
    [numbered(5000), "é€😀" * 30000 + "\n", "short\n" + "a word " * 30000 + "\nshort\n", "\n" * 30000],
    ids=["lines", "one line", "long among short", "empty lines"],
)
def test_pages_add_up_to_the_file(tool, workspace, text):
    plant(workspace, {"a": text})
    assert "".join(pages(tool, "a", 9000)) == text


@pytest.mark.skipif(SANITIZED, reason="ASan reserves terabytes of address space")
def test_a_huge_file_is_streamed(tool, workspace):
    with open(workspace / "big", "wb") as file:
        for _ in range(100):
            file.write(b"x" * 2**20)
        file.write(b"\nthe end\n")

    def little_memory():
        resource.setrlimit(resource.RLIMIT_AS, (32 * 2**20,) * 2)

    assert tool.ok("read", path="big", offset=-1, preexec_fn=little_memory) == "the end\n[lines 2-2 of 2]\n"
    assert "offset=1 column=" in tool.ok("read", path="big", preexec_fn=little_memory)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_text_reads_and_matches_the_same_however_it_was_saved(tool, workspace, encoding, end):
    plant(workspace, {"a": ("\ufeff" * ("16" in encoding) + f"first{end}café “5 €”{end}").encode(encoding)})
    assert tool.ok("read", path="a").split("[the file is")[0] == "first\ncafé “5 €”\n"
    assert tool.ok("grep", pattern="^café.*”$") == "a:2:café “5 €”\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_keeps_in_step_across_reads_and_past_a_broken_character(tool, workspace, encoding):
    plant(workspace, {"a": ("\ufeff\ud800\n" + "😀😀\n" * 50000 + "end").encode(encoding, "surrogatepass")})
    assert tool.ok("grep", pattern="[^😀]") == "a:1:\ufffd\na:50002:end\n"


def test_an_image_comes_as_media_and_other_binaries_are_described(tool, workspace):
    plant(workspace, {"a.dat": PNG, "huge.png": PNG * 20000, "b": b"\x7fELF\2\1\0\0\0", "gif.txt": "GIF89a is old\n"})
    image = tool("read", path="a.dat")
    assert (image.media_type, image.media) == ("image/png", PNG)
    assert "limit" in tool.refused("read", path="huge.png")
    assert "ELF program" in tool.ok("read", path="b")
    assert tool.ok("read", path="gif.txt") == "GIF89a is old\n"


def test_what_is_no_file_gets_a_remedy(tool, workspace):
    plant(workspace, {"src/main.c": ""})
    os.mkfifo(workspace / "pipe")
    assert "did you mean src/main.c?" in tool.refused("read", path="src/mian.c")
    assert "`list`" in tool.refused("read", path="src")
    for name in ("read", "write", "edit", "grep"):
        assert "pipe" in tool.refused(name, path="pipe", pattern="x")
    assert "`path` is missing" in tool.refused("read")
    assert "no file tool" in tool.refused("delete", path="src")


def test_grep_skips_binaries_loops_and_rebuildable_folders_unless_asked(tool, workspace):
    files = ["b.c", "a/z.h", ".env", ".git/config", "node_modules/p/dist/i.js"]
    plant(workspace, {**dict.fromkeys(files, "hay\nneedle\n"), "bin": b"\0\1\nneedle\n", "package.json": "{}"})
    (workspace / "loop").symlink_to(".")
    found = tool.ok("grep", pattern="ne+dle").splitlines()
    assert found[:-1] == [".env:2:needle", "a/z.h:2:needle", "b.c:2:needle"]
    assert "node_modules" in found[-1]
    for asked in ({"path": "node_modules"}, {"glob": "node_modules/**"}):
        assert tool.ok("grep", pattern="needle", **asked) == "node_modules/p/dist/i.js:2:needle\n"
    assert tool.ok("grep", pattern="(?i)NEEDLE", path="bin") == "bin:2:needle\n"


def test_grep_is_bounded(tool, workspace):
    plant(workspace, {"many": numbered(100000), "wide": "x" * 10**6 + "needle" + "y" * 10**6, "hard": "a" * 60 + "!b"})
    text = tool.ok("grep", pattern="line", max_bytes=2000)
    assert len(text) <= 2000 and "narrow" in text
    assert re.fullmatch(r"wide:1:\.\.\.x{80}needley{294}\.\.\.\n", tool.ok("grep", pattern="needle"))
    assert "not decided" in tool.ok("grep", pattern="^(a|aa)+b", path="hard")
    assert "missing closing parenthesis" in tool.refused("grep", pattern="main(")


def test_grep_says_what_it_could_not_read(tool, workspace):
    plant(workspace, {"closed": "needle"})
    (workspace / "closed").chmod(0)
    assert tool.ok("grep", pattern="needle") == "[no matches]\n[1 could not be read]\n"
    assert "Permission denied" in tool.refused("grep", pattern="needle", path="closed")


def test_list_shows_one_folder_with_one_line_for_each_name(tool, workspace):
    assert tool.ok("list") == "[the folder is empty]\n"
    plant(workspace, {"b/deep": "", "a": "12345", "two\nlines": ""})
    (workspace / "c").symlink_to("a")
    assert tool.ok("list") == "a\t5 B\nb/\nc\t-> a\ntwo\\nlines\t0 B\n"


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.c", "a.c src/b.c src/x/c.c"),
        ("**/*.c", "a.c src/b.c src/x/c.c"),
        ("./*.c", "a.c"),
        ("src/*.{c,h}", "src/b.c src/b.h"),
        ("src/**/[!b].?", "src/x/c.c"),
        ("[a-b].c", "a.c src/b.c"),
        ("é(1)+.txt", "é(1)+.txt"),
        ("WORKSPACE/src/*.h", "src/b.h"),
    ],
)
def test_a_glob_matches_at_any_depth(tool, workspace, glob, expected):
    plant(workspace, dict.fromkeys(["a.c", "a.cc", "src/b.c", "src/b.h", "src/x/c.c", "é(1)+.txt"], ""))
    text = tool.ok("list", glob=glob.replace("WORKSPACE", str(workspace)))
    assert [line.split("\t")[0] for line in text.splitlines()] == expected.split()


def test_a_long_list_counts_what_it_leaves_out(tool, workspace):
    plant(workspace, {f"{n:04}": "" for n in range(500)})
    *shown, footer = tool.ok("list", max_bytes=1024).splitlines()
    assert f"and {500 - len(shown)} more" in footer


def test_a_search_that_could_not_have_matched_says_why(tool, workspace):
    plant(workspace, {"app/[id].tsx": "one\ntwo\n"})
    for glob in ("app/[id].tsx", "app/", "!*.c"):
        assert "`glob` fits no name" in tool.ok("grep", pattern="one", glob=glob)
    assert tool.ok("grep", pattern="one", glob=r"app/\[id].tsx") == "app/[id].tsx:1:one\n"
    assert tool.ok("grep", pattern="three", glob="*.tsx") == "[no matches]\n"
    assert "each line is searched alone" in tool.ok("grep", pattern=r"one\ntwo")


def test_numbered_pages_have_each_line_under_its_number(tool, workspace):
    plant(workspace, {"a": "one\n\n\tthree", "b": numbered(5000), "c": "short\n" + "a word " * 1000 + "\nend\n"})
    assert tool.ok("read", path="a", line_numbers=True) == "1\tone\n2\t\n3\t\tthree"
    assert "".join(pages(tool, "b", 2000, line_numbers=True)) == "".join(f"{n}\tline {n}\n" for n in range(1, 5001))
    long = "".join(pages(tool, "c", 2000, line_numbers=True))
    assert long.replace("2\t", "") == "1\tshort\n" + "a word " * 1000 + "\n3\tend\n"
