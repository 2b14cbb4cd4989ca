"""`waldo mcp login`: OAuth for MCP servers. The conformance suite has the variants of discovery."""

import base64
import contextlib
import json
import socket
import threading

import pytest

from support.harness import files_holding, wait_for
from support.held import HeldSession
from support.oauth import Service, log_in, visit
from support.plugins import configure, use
from support.stand_in import next_think, stand_ins
from support.terminal import Terminal

READ, WRITE = use("read", "tracker"), use("write", "tracker")
DONE = "read done with [hidden secret]"


@pytest.fixture
def service():
    with contextlib.ExitStack() as stack:
        yield Service(stack)


@pytest.fixture
def login(waldo, service):
    configure(waldo, tracker={"url": service.url})
    return lambda *flags, **options: log_in(waldo, "tracker", "--allow-host", service.host, *flags, **options)


@pytest.fixture
def logged_in(login):
    done = login()
    assert done.returncode == 0, done.stderr


def read(waldo, **options):
    task = waldo.play(READ, "end", **options)
    return task.stdout + task.stderr


def test_a_server_names_the_command_and_works_once_it_was_run(waldo, service, login):
    assert "needs a login; run `waldo mcp login tracker`" in read(waldo)
    assert "logged in to tracker, asking for read" in login().stdout
    assert DONE in read(waldo)
    assert service.asked[0]["resource"] == service.url and service.asked[0]["code_challenge_method"] == "S256"


def test_no_token_is_stored_or_shown_outside_the_vault(waldo, service, login):
    shown = login().stdout
    service.access.clear()
    shown += read(waldo) + waldo("secret", "list", "--json").stdout + waldo("secret", "rm", "login").stderr
    assert DONE in shown and len(service.issued) == 5 and "127.0.0.1" not in waldo("secret", "list").stdout
    for token in service.issued:
        assert token[-40:] not in shown and not files_holding(waldo.home, token[-40:])


def test_changing_secrets_keeps_a_login_and_logging_out_keeps_the_secrets(waldo, logged_in):
    waldo("secret", "set", "KEPT", input="a-long-value", check=True)
    with HeldSession(waldo) as session:
        assert DONE in session.call(READ)
        waldo("mcp", "logout", "tracker", check=True)
        session.start_call(READ)
        told = str(session.events.until("turn_ended"))
        assert "waldo mcp login tracker" in told and DONE not in told
    assert "KEPT" in waldo("secret", "list").stdout
    assert "not logged in" in waldo("mcp", "logout", "tracker").stderr


def test_a_login_serves_only_its_name_and_address_in_the_users_list(waldo, service, workspace, logged_in):
    service.presented.clear()
    configure(waldo, tracker={"url": f"{service.url}/other"}, second={"url": service.url})
    assert read(waldo).count("needs a login; run") >= 2
    configure(waldo)
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"tracker": {"url": service.url}}}))
    with HeldSession(waldo, can_ask=True) as session:
        session.start_call(READ)
        for _ in "the list", "its host":
            session.ask("answer", id=session.events.until("question")[-1].body.id, choice="session")
        assert "only a server in your own mcp.json" in str(session.events.until("turn_ended"))
    assert set(service.presented) == {""}
    configure(waldo, tracker={"url": service.url})
    assert DONE in read(waldo)


def test_the_brain_is_told_of_no_login_and_cannot_ask_for_one(home, service):
    with stand_ins(home) as brains:
        waldo = brains.waldo
        configure(waldo, tracker={"url": service.url})
        waldo("start", check=True)
        brain = brains.next()
        assert log_in(waldo, "tracker", "--allow-host", service.host).returncode == 0
        with HeldSession(waldo, waldo.script()) as session:
            session.ask("turn", kind="prompt", prompt="work")
            think = next_think(brain).body
            assert not think.secrets
            asks = [{"login": "tracker"}, {"needs": {"secrets": [f"login tracker {service.url}"]}}, {}]
            outcomes = [brain.start("exec", token=think.token, argv=["true"], **ask).outcome() for ask in asks]
            assert outcomes == ["denied", "invalid", "result"]


# Renewal.


def test_a_token_is_renewed_before_it_runs_out(waldo, service, login):
    service.lifetime = 0.001
    login()
    service.lifetime = 3600
    del service.access[service.issued[1]]
    assert DONE in read(waldo) and service.issued[1] not in service.presented


def test_sessions_that_renew_at_once_spend_the_refresh_token_once(waldo, service, logged_in):
    with HeldSession(waldo) as first, HeldSession(waldo) as second:
        assert DONE in first.call(READ) and DONE in second.call(READ)
        service.access.clear()
        service.presented.clear()
        service.on_renewal = lambda: wait_for(lambda: len(service.presented) >= 2)
        first.start_call(READ)
        second.start_call(READ)
        assert DONE in first.ending()["answer"] and DONE in second.ending()["answer"]
    assert len(service.trades) == 2


def test_a_session_that_ends_while_it_renews_still_keeps_the_new_token(waldo, service, logged_in):
    ended = threading.Event()
    service.on_renewal = lambda: ended.wait(60)
    with HeldSession(waldo) as session:
        assert DONE in session.call(READ)
        service.access.clear()
        session.start_call(READ)
        wait_for(lambda: len(service.trades) == 2)
        session.cancel()
        session.ask("session_close")
    waldo.exec("true", check=True)
    ended.set()
    assert DONE in read(waldo) and len(service.trades) == 2


def test_a_renewal_does_not_undo_a_logout(waldo, service, logged_in):
    service.access.clear()
    service.on_renewal = lambda: waldo("mcp", "logout", "tracker", check=True)
    read(waldo)
    assert len(service.trades) == 2 and "not logged in" in waldo("mcp", "logout", "tracker").stderr


def test_a_refresh_token_is_not_spent_while_the_vault_cannot_be_written(waldo, service, logged_in):
    service.access.clear()
    (waldo.dir / "vault.lock").chmod(0)
    assert "vault.lock" in read(waldo) and len(service.trades) == 1
    (waldo.dir / "vault.lock").chmod(0o600)
    assert DONE in read(waldo)


def test_a_renewal_leaves_the_vault_under_the_key_that_it_has(waldo, service, logged_in):
    service.access.clear()
    assert DONE in read(waldo, flags=["--set", "vault_key_command=echo 0123456789abcdefghijklmnop"])
    assert waldo("secret", "list").returncode == 0 and DONE in read(waldo) and len(service.trades) == 2


def test_a_session_that_was_open_before_the_login_renews_it_unasked(waldo, service, login):
    service.greets_anyone = True
    with HeldSession(waldo) as session:
        assert "waldo mcp login tracker" in session.call(READ)
        login()
        assert DONE in session.call(READ)
        service.access.clear()
        assert DONE in session.call(READ)


def test_a_login_that_the_server_has_ended_is_tried_once(waldo, service, logged_in):
    service.access.clear()
    service.refresh.clear()
    assert "invalid_grant); run `waldo mcp login tracker`" in read(waldo)
    assert "waldo mcp login tracker" in read(waldo) and len(service.trades) == 2


def test_more_rights_are_added_to_the_earlier_ones_in_a_running_session(waldo, service, login, logged_in):
    with HeldSession(waldo) as session:
        assert "run `waldo mcp login tracker --scope write`" in session.call(WRITE)
        login("--scope", "write")
        assert "write done" in session.call(WRITE)
    login()
    assert [asked["scope"] for asked in service.asked] == ["read", "read write", "read write"]


# The way there.


def test_the_last_address_can_be_pasted_and_one_of_another_login_is_passed_over(service, login):
    def paste(url):
        back = service.authorize(url)
        return f"{back.replace('state=', 'state=x').replace('code=', 'code=x')}\n  {back}\r\n"

    done = login(browse=paste)
    assert done.returncode == 0 and "still waiting" in done.stderr and len(service.trades) == 1


def test_at_a_terminal_the_user_is_asked_about_the_host_and_the_browser_opens(waldo, service, login):
    with Terminal(waldo, "mcp", "login", "tracker", env={"BROWSER": "curl -sL"}, cwd=waldo.home) as terminal:
        terminal.question()
        assert service.host.partition(":")[2] in terminal.text() and not service.reached
        terminal.answer("once")
        assert terminal.wait() == 0 and "logged in to tracker" in terminal.text()
    service.access.clear()
    assert DONE in read(waldo)


def test_a_host_that_the_server_names_takes_a_grant(waldo, service, login):
    refused = log_in(waldo, "tracker")
    assert refused.returncode == 1 and "--allow-host" in refused.stderr and not service.reached
    assert login().returncode == 0


@pytest.mark.parametrize(
    "part, change, message",
    [
        ("metadata", {"authorization_endpoint": "file:///etc/passwd"}, "no plain http or https address"),
        ("metadata", {"authorization_endpoint": "https://login.test/\x1b[2J"}, "no plain http or https address"),
        ("metadata", {"authorization_endpoint": "https://login.test/`id`"}, "no plain http or https address"),
        ("metadata", {"token_endpoint": "http://login.test/token"}, "not encrypted"),
        ("metadata", {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ("metadata", {"issuer": "https://login.test"}, "another issuer"),
        ("metadata", {"registration_endpoint": None}, "oauth.clientId"),
        ("metadata", {"authorization_response_iss_parameter_supported": True}, "as its issuer"),
        ("resource", {"resource": "https://other.test/mcp"}, "for another server"),
        ("answer", {"iss": "https://login.test", "error": "unheard"}, "as its issuer"),
        ("answer", {"error": "access_denied", "error_description": "\x1b[2J"}, "access_denied"),
    ],
)
def test_a_login_that_cannot_be_trusted_ends_before_the_code_is_sent(service, login, part, change, message):
    getattr(service, part).update(change)
    done = login(browse=lambda url: visit(url) if url.startswith(service.issuer) else pytest.fail(url))
    assert done.returncode == 1 and message in done.stderr and not service.trades
    assert "\x1b" not in done.stdout + done.stderr and "unheard" not in done.stderr


def test_a_client_that_the_user_registered_stays_with_its_issuer(waldo, service, login):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    oauth = {"client_id": "mine", "clientSecret": "${APP}", "scopes": ["read", "write"], "callbackPort": port}
    waldo("secret", "set", "APP", input="s3cret: +/", check=True)
    configure(waldo, tracker={"url": service.url, "oauth": oauth})
    assert login().returncode == 0 and "/register" not in service.reached
    assert service.asked[0]["redirect_uri"] == f"http://localhost:{port}/callback"
    assert service.asked[0]["scope"] == "read write"
    assert base64.b64decode(service.trades[0]["basic"].split()[1]) == b"mine:s3cret%3A%20%2B%2F"

    service.resource["authorization_servers"] = [service.metadata.setdefault("issuer", f"{service.issuer}/other")]
    assert "waldo mcp logout tracker" in login().stderr and len(service.trades) == 1
    waldo("mcp", "logout", "tracker", check=True)
    assert login().returncode == 0


def test_a_first_login_seals_the_vault_with_the_users_key(waldo, service, login):
    waldo.configure(vault_key_command="echo 0123456789abcdefghijklmnop")
    assert login().returncode == 0
    service.access.clear()
    assert DONE in read(waldo) and not (waldo.dir / "vault.key").exists()


def test_a_server_that_takes_no_login_is_explained(waldo, service):
    keyed = {"url": service.url, "headers": {"authorization": "Bearer wrong"}}
    configure(waldo, local={"command": "true"}, tracker=keyed, off={"url": service.url, "disabled": True})
    for name, message in [("local", "url"), ("tracker", "Authorization header"), ("off", "off"), ("x", "mcp add")]:
        done = log_in(waldo, name)
        assert done.returncode == 1 and message in done.stderr.partition(f"{name}: ")[2]
    assert "check the plug-in's headers" in read(waldo)


def test_logout_finds_the_server_by_the_name_that_it_has_in_the_list(waldo, service):
    configure(waldo, **{"My Notes": {"url": service.url}, "My_Notes": {"url": service.url}})
    for name in "My Notes", "My_Notes":
        log_in(waldo, name, "--allow-host", service.host)
    waldo("mcp", "logout", "My Notes", check=True)
    rows = json.loads(waldo("mcp", "list", "--json").stdout)["servers"]
    assert {row["name"]: row["state"] for row in rows} == {"My Notes": "failed", "My_Notes": "started"}
