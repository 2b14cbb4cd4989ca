"""The sessions of waldo acp: their modes, their list and their end."""

import functools

import pytest

from support.adapters import calls_in, drive_editor, of_kind, peer_of, said
from support.harness import alive, call, wait_for
from support.model import Model

PLAN, DEFAULT = ({"method": "session/set_mode", "modeId": mode} for mode in ("plan", "default"))
CANCEL, CLOSE, LIST, LOAD = ({"method": f"session/{name}"} for name in ("cancel", "close", "list", "load"))
WAIT = call("shell", command="touch begun; sleep 600")


@pytest.fixture
def editor(waldo):
    return functools.partial(drive_editor, waldo)


def during_a_turn(*steps):
    return {"prompt": "wait", "once": "begun", "meanwhile": steps}


def replies_to(seen, name):
    return [reply for method, reply in seen["replies"] if method == f"session/{name}"]


def new_session(agent, workspace):
    return agent.ask("session/new", cwd=str(workspace), mcpServers=[])["result"]["sessionId"]


def prompt(agent, session):
    agent.send(id=1, method="session/prompt", params={"sessionId": session, "prompt": [{"type": "text", "text": "go"}]})


def test_the_official_client_drives_a_whole_session(editor, home, workspace):
    (home / "other").mkdir()
    asking = call("shell", command="touch ../other/f", needs={"write": ["../other"]})
    write = call("write", path="new.txt", content="x")
    prompts = ["first", PLAN, "plan it", DEFAULT, during_a_turn(CANCEL), LIST, CLOSE, "too late", LOAD, "again", CLOSE]
    with Model(asking, "One.", write, "Two.", WAIT, write, "Three.") as model:
        seen = editor(env=model.env(), prompts=prompts, choose="once")
    assert seen["agent"]["agentCapabilities"]["sessionCapabilities"] == {"list": {}, "close": {}}
    assert [mode["id"] for mode in seen["opened"]["modes"]["availableModes"]] == ["default", "plan"]
    reasons = [reply and reply["stopReason"] for reply in replies_to(seen, "prompt")]
    assert reasons == ["end_turn", "end_turn", "cancelled", None, "end_turn"]
    assert seen["errors"] == ["no such session is open; use session/new or session/load"]
    assert (home / "other/f").exists() and (workspace / "new.txt").exists()
    assert [update["currentModeId"] for update in of_kind(seen, "current_mode_update")] == ["plan", "default"]
    [[listed]] = (reply["sessions"] for reply in replies_to(seen, "list"))
    assert (listed["sessionId"], listed["cwd"], listed["title"]) == (seen["session"], str(workspace), "first")
    assert said(seen, "user_message_chunk") == "firstplan itwait" and said(seen).count("Two.") == 2
    assert replies_to(seen, "close") == [{}, {}]


@pytest.mark.parametrize("mode", ["plan", "default"])
def test_plan_mode_takes_away_writing_also_what_a_flag_gave(editor, home, workspace, mode):
    (home / "other").mkdir()
    choice = {"method": "session/set_config_option", "configId": "mode", "value": mode}
    steps = call("shell", command="touch here; touch ../other/f"), "Done."
    seen = editor(*steps, prompts=[choice, "go"], flags=["--allow-write", home / "other"])
    assert replies_to(seen, "set_config_option")[0]["configOptions"][0]["currentValue"] == mode
    assert (workspace / "here").exists() == (home / "other/f").exists() == (mode == "default")
    assert editor(load=seen["session"], prompts=[])["opened"]["modes"]["currentModeId"] == mode


def test_no_mode_gives_more_than_the_flags(editor, workspace):
    wrong = [{**PLAN, "modeId": "bypass"}, {"method": "session/set_config_option", "configId": "x", "value": "plan"}]
    seen = editor(
        call("shell", command="touch f"), "Done.", prompts=[*wrong, PLAN, DEFAULT, "go"], flags=["--read-only"]
    )
    assert seen["errors"] == ["there is no such mode; the modes are default and plan", "the only config option is mode"]
    assert "read-only" in seen["opened"]["modes"]["availableModes"][0]["description"]
    assert seen["stopReason"] == "end_turn" and not (workspace / "f").exists()


def test_an_editor_is_not_left_to_believe_that_a_running_turn_only_plans(editor):
    seen = editor(WAIT, prompts=[during_a_turn(PLAN, CANCEL), PLAN])
    assert replies_to(seen, "set_mode") == [None, {}] and "stop it" in seen["errors"][0]
    assert len(of_kind(seen, "current_mode_update")) == 1


def test_closing_a_session_ends_its_turn_and_its_jobs(waldo, workspace):
    job = call("shell", command="echo $$ >pid.new; mv pid.new pid; exec sleep 600", background=True)
    with peer_of(waldo, "acp", env=waldo.script(job, WAIT)) as agent:
        prompt(agent, session := new_session(agent, workspace))
        wait_for(lambda: (workspace / "begun").exists() and (workspace / "pid").exists())
        assert alive(pid := int((workspace / "pid").read_text()))
        agent.send(id=2, method="session/close", params={"sessionId": session})
        assert agent.reply(1)["result"] == {"stopReason": "cancelled"} and agent.reply(2)["result"] == {}
        wait_for(lambda: not alive(pid))
        waldo("sessions", "delete", session, check=True)


def test_a_session_that_is_closed_at_once_leaves_the_others_working(waldo, workspace):
    with peer_of(waldo, "acp", env=waldo.script("Done.")) as agent:
        kept = new_session(agent, workspace)
        for _ in range(5):
            assert agent.ask("session/close", sessionId=new_session(agent, workspace))["result"] == {}
        prompt(agent, kept)
        assert agent.reply(1)["result"] == {"stopReason": "end_turn"}


def test_a_prompt_can_be_cancelled_by_its_id(waldo, workspace):
    with peer_of(waldo, "acp", env=waldo.script(WAIT)) as agent:
        prompt(agent, new_session(agent, workspace))
        wait_for((workspace / "begun").exists)
        agent.send(method="$/cancel_request", params={"requestId": 1})
        assert agent.reply(1)["result"] == {"stopReason": "cancelled"}


def test_a_question_that_is_answered_in_a_terminal_is_taken_back_from_the_editor(waldo, home, workspace):
    (home / "other").mkdir()
    steps = waldo.script(call("shell", command="true", needs={"write": ["../other"]}), "Done.")
    with peer_of(waldo, "acp", env=steps) as agent:
        prompt(agent, new_session(agent, workspace))
        asked = agent.sent("session/request_permission")
        waldo("approve", asked["id"], "--once", check=True)
        assert agent.sent("$/cancel_request")["params"] == {"requestId": asked["id"]}


def test_the_list_is_of_one_folder_or_of_all_with_the_latest_first(waldo, home, workspace):
    (home / "other").mkdir()
    sessions = [waldo.play("ok", cwd=folder).session for folder in (workspace, home / "other", workspace)]
    with peer_of(waldo, "acp") as agent:

        def listed(**params):
            reply = agent.ask("session/list", **params)
            return [each["sessionId"] for each in reply["result"]["sessions"]] if "result" in reply else reply["error"]

        assert listed() == listed(cwd=None, cursor=None) == sessions[::-1]
        assert listed(cwd=f"{workspace}/") == sessions[::-2] and listed(cwd=str(home / "gone")) == []
        assert listed(cwd="work")["code"] == listed(cursor="x")["code"] == -32602


def test_a_call_on_a_file_says_where_it_is(editor, workspace):
    (workspace / "src").mkdir()
    (workspace / "src/a.txt").write_text("one\ntwo\n")
    steps = [
        call("read", path="src/../src/a.txt", offset=2),
        call("read", path="src/a.txt", offset=-1),
        call("grep", pattern="/two", path="src"),
        call("list"),
        call("shell", command="/bin/true"),
        call("exec", argv=["cat", "/dev/null"]),
    ]
    file = str(workspace / "src/a.txt")
    assert [shown.get("locations") for shown in calls_in(editor(*steps, "Done."))] == [
        [{"path": file, "line": 2}],
        [{"path": file}],
        [{"path": str(workspace / "src")}],
        [{"path": str(workspace)}],
        None,
        None,
    ]


def test_an_editor_is_told_what_the_whole_conversation_has_cost_unless_a_part_is_unknown(editor):
    def costs(seen):
        return [update.get("cost") for update in of_kind(seen, "usage_update")]

    priced = ["--set", "prices=scripted 2 10"]
    with Model(then={"text": "ok", "usage": {"input": 1000, "cached": 0, "output": 100}}) as model:
        seen = editor(env=model.env(), prompts=["one", "two"], flags=priced)
        later = editor(env=model.env(), load=seen["session"])
    assert costs(seen) == [{"amount": 0.003, "currency": "USD"}, {"amount": 0.006, "currency": "USD"}]
    assert costs(later) == [*costs(seen), None]
