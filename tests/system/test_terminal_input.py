"""Writing a prompt: pastes, the user's editor, completion and images, in a real terminal."""

import base64
import os
import re
import time

import pytest

from support.harness import call, files_holding, wait_for
from support.model import PNG, Model
from support.terminal import Terminal, chat, idle, prompts, say


def make_files(workspace, *paths):
    for path in paths:
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).touch()


def script(home, text):
    path = home / "my program"
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return f"'{path}'"


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_a_paste_that_the_terminal_does_not_mark_is_one_message(waldo, end):
    lines = ["/new", "make \\", *(f"\tline {n}\t@a" for n in range(600)), "", "!last"]
    with Model("ok") as model, chat(waldo, model) as terminal:
        terminal.type("see ")
        terminal.paste(end.join(lines) + end, bracketed=False)
        terminal.expect("!last")
        assert not model.requests
        say(terminal, "", "\nok")
    assert prompts(model) == ["see " + "\n".join(lines) + "\n"]


def test_a_script_that_types_a_line_and_enter_sends_it(waldo, workspace):
    make_files(workspace, "main.c")
    with Model(then="answered") as model, Terminal(waldo, env=model.env()) as terminal:
        terminal.press("before it is ready", "Enter")
        terminal.expect("answered")
        idle(terminal)
        terminal.press("ask @main", "Enter")
        terminal.expect("answered", 2)
    assert prompts(model) == ["before it is ready", "ask @main"]


@pytest.mark.parametrize("keys", [["C-g"], ["C-x", "C-e"]])
def test_the_users_editor_takes_the_draft_and_no_command_can_read_it(waldo, home, keys):
    body = r"""[ "$1" = --wait ] && [ -t 0 ] && [ -t 1 ] || exit 1
        cat "$2" >~/by-user; waldo exec cat "$2" >~/by-command
        printf '\357\273\277%s\r\nsecond\033[2J\r\n' "$(cat "$2")" >"$2" """
    env = {"VISUAL": script(home, body) + " --wait", "EDITOR": "false"}
    with Model("ok") as model, chat(waldo, model, env=env) as terminal:
        terminal.type("walrus")
        terminal.press(*keys)
        terminal.expect("second")
        assert not model.requests and not files_holding(waldo.dir, "walrus")
        say(terminal, "", "\nok")
    assert prompts(model) == ["walrus\nsecond\\x1b[2J"]
    assert ((home / "by-user").read_text(), (home / "by-command").read_text()) == ("walrus", "")


def test_nothing_is_lost_when_the_editor_fails(waldo, home):
    with Model() as model:
        with chat(waldo, model, env={"EDITOR": "no-such-editor"}) as terminal:
            terminal.type("my draft\x07")
            terminal.expect(re.compile("was not found.*› my draft", re.S))
        with chat(waldo, model, env={"EDITOR": script(home, 'echo long work >"$1"; exit 3')}, columns=200) as terminal:
            terminal.type("my draft\x07")
            text = terminal.expect(re.compile("status 3.*› my draft", re.S))
    (kept,) = files_holding(waldo.dir, "long work")
    assert str(kept) in text


def test_ctrl_c_in_the_editor_does_not_stop_the_turn(waldo, home, workspace):
    step = call("shell", command="until [ -e go ]; do sleep 0.05; done")
    env = {"EDITOR": script(home, "echo editing; sleep 60")}
    with Model(step, "finished") as model, chat(waldo, model, env=env) as terminal:
        terminal.enter("go")
        terminal.expect("working")
        terminal.press("C-g")
        terminal.expect("editing")
        terminal.press("C-c")
        terminal.expect("the prompt is as it was")
        (workspace / "go").touch()
        terminal.expect("finished")


def test_a_few_letters_find_a_file_at_any_depth(waldo, workspace):
    make_files(workspace, "src/net/http_client.c", "docs/hotel/topic.md", "src/net/\x1b[31mhttpcl", "package.json")
    make_files(workspace, "node_modules/x/httpcl.js", ".git/httpcl", "src/net/http_client_test.c")
    with Model(then="answered") as model, chat(waldo, model) as terminal:
        terminal.type("see @httpcl")
        assert terminal.expect("@httpcl\n▸").endswith("▸ src/net/http_client.c\n  src/net/http_client_test.c")
        terminal.press("Down", "Enter")
        terminal.expect("› see @src/net/http_client_test.c")
        terminal.type("and @node_modules/x/\t")
        terminal.expect("@node_modules/x/httpcl.js")
        terminal.type("and @package.json")
        terminal.expect("▸ package.json")
        say(terminal, "", "answered")
    assert prompts(model) == ["see @src/net/http_client_test.c and @node_modules/x/httpcl.js and @package.json"]


def test_what_git_ignores_is_not_offered_and_git_is_not_run(waldo, home, workspace):
    make_files(workspace, "app/a.log", "app/keep.log", "app/out/b.log", "app/lib/c.log.txt", "app/lib/d.log.tmp")
    make_files(workspace, ".git/HEAD", ".git/objects/x", ".git/refs/x")
    (workspace / ".git/config").write_text(f"[core]\nfsmonitor = touch {home}/ran\n")
    (workspace / ".gitignore").write_bytes(b"*.log\r\n!keep.log\r\n/app/out/\r\n")
    (workspace / "app/lib/.gitignore").write_text("*.tmp\n")
    with Model() as model, chat(waldo, model, cwd=workspace / "app") as terminal:
        terminal.type("@log")
        assert terminal.expect("@log\n▸").endswith("@log\n▸ keep.log\n  lib/c.log.txt")
        terminal.type("\x15@out/\t")
        terminal.expect("› @out/b.log")
    assert not (home / "ran").exists()


def test_paths_outside_the_workspace_complete_by_their_start(waldo, home):
    make_files(home, "notes/alpha.txt", "notes/alps.txt")
    with Model() as model, chat(waldo, model) as terminal:
        for start in ("~/", "../", f"{home}/"):
            terminal.type(f"\x15@{start}no\t\t")
            terminal.expect(f"› @{start}notes/alp\n▸ alpha.txt\n  alps.txt")


def test_enter_runs_the_command_on_show_and_esc_closes_the_list(waldo):
    with Model() as model, chat(waldo, model) as terminal:
        terminal.type("/sta")
        terminal.expect("▸ /status")
        terminal.press("Escape")
        terminal.until(lambda text: "▸" not in text and "› /sta" in text)
        terminal.type("t")
        terminal.expect("▸ /status")
        time.sleep(0.2)  # as a person does, and a script does not
        say(terminal, "", "sandbox  tier linux")


def test_skills_and_built_in_prompts_are_commands(waldo, workspace):
    def add_skill(name):
        (workspace / f".claude/skills/{name}").mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: all about {name}\n---\nThe steps of {name}.\n"
        (workspace / f".claude/skills/{name}/SKILL.md").write_text(text)

    add_skill("release")
    with Model(then="answered") as model, chat(waldo, model) as terminal:
        terminal.type("/rel")
        terminal.expect(re.compile("▸ /release.* all about release"))
        say(terminal, "\t", "answered")
        say(terminal, "/statsu", "did you mean /status?")
        add_skill("stats")
        say(terminal, "/stats", "answered", 2)
        say(terminal, "/init", "answered", 3)
        say(terminal, "/zebra", "there is no /zebra")
        assert "all about stats" in say(terminal, "/help", "Ctrl-G")
    assert ["release" in prompts(model)[0], "stats" in prompts(model)[1], "AGENTS.md" in prompts(model)[2]] == [
        True
    ] * 3
    assert len(model.requests) == 3


def images(request):
    return request.text.count(base64.b64encode(PNG).decode())


@pytest.mark.parametrize(
    "written",
    ["@it's a shot.png", r"{}/it\'s\ a\ shot.png", r"'{}/it'\''s a shot.png'", "file://{}/it's%20a%20shot.png"],
)
def test_an_image_that_the_user_names_is_attached(waldo, workspace, written):
    (workspace / "it's a shot.png").write_bytes(PNG)
    with Model("seen") as model, chat(waldo, model) as terminal:
        terminal.paste(written.format(workspace) + " what is this?")
        terminal.expect("attached: it's a shot.png")
        assert "attached: it's a shot.png" in say(terminal, "", "seen")
    assert images(model.requests[0]) == 1


def test_nothing_else_attaches_an_image(waldo, home, workspace):
    (home / "private.png").write_bytes(PNG)
    (workspace / "logo.png").write_bytes(PNG)
    (workspace / "text.png").write_text("no image")
    os.symlink(home / "private.png", workspace / "link.png")
    os.symlink(home, workspace / "up")
    with Model(f"see {home}/private.png", "two", "three") as model, chat(waldo, model) as terminal:
        say(terminal, "rename logo.png, @text.png, @link.png, @up/private.png and @gone.png", "\nsee")
        say(terminal, f"!ls {workspace}/logo.png", "✓ $ ls")
        say(terminal, "go on", "\ntwo")
        say(terminal, "~/private.png then", "\nthree")
    assert [images(request) for request in model.requests] == [0, 0, 1]


def test_an_image_that_is_too_large_is_refused_and_the_prompt_kept(waldo, workspace):
    (workspace / "big.png").write_bytes(PNG + bytes(4 << 20))
    with Model() as model, chat(waldo, model) as terminal:
        terminal.enter("@big.png is this right?")
        terminal.expect(re.compile(r"scale\s+it\s+down.*› @big.png is this right", re.S))
        assert not model.requests


def test_a_message_with_an_image_waits_for_the_end_of_the_turn(waldo, workspace):
    (workspace / "a.png").write_bytes(PNG)
    step = call("shell", command="until [ -e go ]; do sleep 0.05; done")
    with Model(step, "first", "second") as model, chat(waldo, model) as terminal:
        terminal.enter("go")
        terminal.expect("working")
        terminal.enter("@a.png too")
        terminal.expect("next: @a.png too")
        (workspace / "go").touch()
        wait_for(lambda: len(model.requests) == 3)
    assert [images(request) for request in model.requests] == [0, 0, 1]
