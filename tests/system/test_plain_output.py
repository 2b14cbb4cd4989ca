"""The model gets a command's output as plain text, with no colour codes and only the last form of a progress bar."""

import re

import pytest

from support.agent import shell, texts, with_job
from support.harness import call
from support.model import Model
from support.trees import plant

VALUE = "tr0ub4dor-and-3"
MASK = "[hidden secret]"
CASES = {
    "\x1b[1;31mred\x1b[0m \x1b(B\x0fplain\a": "red plain",
    "\x1b]8;;http://example.org\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\aend": "link end",
    "dos\r": "dos",
    "twice\r\r": "twice",
    "fetching  10%\rfetching  99%\rdone": "done",
    "50%\r\x1b[K": "",
    "| wait\x1b[2K\x1b[1G/ wait\x1b[2K\x1b[Gready": "ready",
    "1 of 9\x1b[1000D9 of 9": "9 of 9",
    "work é\b/\b-\bdone": "work done",
    "N\bNA\bA_\bM_\bE": "NAME",
    "\x1b[01;31m\x1b[Kgrep took the CR\r\x1b[m\x1b[K": "grep took the CR",
    "a\x1b[3Cb": "a   b",
    "cut \x1b]0;short": "cut ",
    "tab\tand form feed\f": "tab\tand form feed\f",
}


def shown(waldo, *calls):
    return texts(waldo.play(*calls, "done"))


def live(task):
    return "".join(event["data"] for event in task.of("command_output"))


def dribble(name):
    """A byte at a time, with a pause for each to be read."""
    code = f"for byte in open('{name}', 'rb').read(): os.write(1, bytes([byte])); time.sleep(0.002)"
    return call("exec", argv=["python3", "-c", "import os, time\n" + code])


def test_output_is_plain_however_it_is_split_and_a_clients_own_is_untouched(waldo, workspace):
    raw, text = ("".join(line + "\n" for line in lines) for lines in (CASES, CASES.values()))
    plant(workspace, {"raw": raw})
    whole, split, errors = shown(waldo, shell("cat raw"), dribble("raw"), shell("cat raw >&2"))
    assert whole == split == text and text in errors
    assert waldo.sh("cat raw", text=False).stdout == raw.encode()


def test_a_progress_bar_takes_none_of_the_room(waldo):
    bar = r"for n in $(seq 20000); do printf '\r\033[32m%s of 20000\033[0m' $n; done"
    assert shown(waldo, shell(f"echo first; {bar}; echo; echo last")) == ["first\n20000 of 20000\nlast\n"]


def test_the_file_with_a_long_output_is_plain_too(waldo):
    [text] = shown(waldo, shell("seq 50000 | grep --color=always 1"))
    with open(re.search(r"/\S+/out/[\w.-]*\w", text)[0]) as file:
        assert file.read() == "".join(f"{n}\n" for n in range(50001) if "1" in str(n))


def test_jobs_and_interpreters_are_plain(waldo):
    calls = [
        shell(r"printf '1%%\r\033[1mbold\033[m\n'; sleep 60", terminal=True),
        with_job(lambda number: call("job", id=number)),
        call("repl", language="python", code=r"print('\x1b[31m1%\r100%', end='\r')"),
        call("repl", language="python", code=r"print('open\x1b]0;', end='')"),
    ]
    with Model(*calls, "done") as model:
        started, polled, *evaluated = texts(model.run(waldo))
    assert "bold\n" in started + polled and not re.search("[\r\x1b]|1%", started + polled)
    assert [text.strip() for text in evaluated] == ["100%", "open"]


@pytest.mark.parametrize(
    "raw",
    ["tr0ub\x1b[1m4dor\x1b[m-and-3", "tr0ub4dorX\b-and-3", "tr0ub4dor\r\x1b[9C-and-3", "|\r-\rtr0ub\a4dor-and-3\r"],
)
def test_a_secret_is_masked_after_its_parts_are_joined(waldo, workspace, raw):
    plant(workspace, {"raw": f"{raw}\n"})
    assert shown(waldo, shell("cat raw")) == [f"{VALUE}\n"]
    plant(workspace, {".env": f"API_KEY={VALUE}\n"})
    task = waldo.play(shell("cat raw"), dribble("raw"), "done")
    assert texts(task) == [f"{MASK}\n"] * 2
    assert "and-3" not in live(task)


def test_a_secret_that_grep_colours_or_that_has_a_return_in_it_is_masked(waldo, workspace):
    plant(workspace, {".env": f'API_KEY={VALUE}\nPASSWORD="f1rst-half\r\ns3cond-half"\n'})
    both = shown(waldo, shell("grep --color=always 4dor .env"), shell("tail -n 2 .env"))
    assert both == [f"API_KEY={MASK}\n", f'PASSWORD="{MASK}"\n']


@pytest.mark.parametrize("secrets", ["", f"API_KEY={VALUE}\n"])
def test_a_terminal_sees_a_progress_bar_move(waldo, workspace, secrets):
    plant(workspace, {".env": secrets})
    task = waldo.play(shell(r"for n in 1 2 3 4; do printf '\r\033[1m%s0%%' $n; sleep 0.3; done; echo ' done'"), "ok")
    *frames, last = live(task).split("\r")
    assert frames and set(frames) <= {"10%", "20%", "30%"} and last == "40% done\n"
    assert task.results[0]["text"] == last


def test_a_file_with_only_carriage_returns_does_not_pass_for_its_last_line(waldo, workspace):
    (workspace / "mac.csv").write_bytes(b"name,age\rAnn,30\rBo,40\r")
    commands = "cat mac.csv", "tr '\\r' '\\n' < mac.csv", "printf '1%%\\r50%%\\r99%%\\n'"
    hidden, shown, bar = (r["text"] for r in waldo.play([call("shell", command=c) for c in commands], "done").results)
    assert "tr '\\r' '\\n'" in hidden and shown == "name,age\nAnn,30\nBo,40\n" and bar == "99%\n"


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_no_field_of_a_crlf_file_is_erased_in_silence(waldo, workspace, end):
    (workspace / "pay.csv").write_bytes(f"Ann,30{end}Bo,40{end}".encode())
    commands = "awk -F, '{print $2, $1}' pay.csv", 'while read line; do echo "$line: ok"; done < pay.csv', "cat pay.csv"
    *mixed, whole = texts(waldo.play([shell(command) for command in commands], "done"))
    assert [("carriage returns erased" in text) for text in mixed] == [end != "\n"] * 2 and whole == "Ann,30\nBo,40\n"
