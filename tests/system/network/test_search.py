"""The search tool, against stand-ins that answer as each service does."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from support.agent import shell
from support.asking import play_answering
from support.client import connect, open_session
from support.harness import call, files_holding
from support.island import REMOTE

KEY = "key-5d0c7e91b3a6f482"
LOCAL = "127.0.0.1", 8888
QUERY = 'C++ & "né" #1\n?'
HIT = {"title": "Vec<T> in std", "url": "https://example.test/vec?a=1&b=2"}
FOUND = "1. Vec<T> in std\n   https://example.test/vec?a=1&b=2\n   A growable array & more.\n"
REPLIES = {
    "searxng": {
        "results": [HIT | {"content": "A growable\narray & more."}],
        "unresponsive_engines": [["a", "timeout"]],
    },
    "brave": {
        "type": "search",
        "web": {"results": [HIT | {"description": "A <strong>growable</strong> array &amp; more."}]},
    },
    "tavily": {"results": [HIT | {"content": "A growable array & more.", "score": 0.9}]},
}
KEYS = {"BRAVE_API_KEY": KEY, "TAVILY_API_KEY": KEY}


@pytest.fixture
def serve(island, waldo):
    def start(service, reply=None, status=200, headers=None):
        keyed = service != "searxng"
        waldo.configure(search_service=service, search_url="https://pkg.test/" if keyed else "http://localhost:8888/")
        waldo.env["SSL_CERT_FILE"] = str(island.certificate)
        body = reply if isinstance(reply, str) else json.dumps(REPLIES[service] if reply is None else reply)
        return island.web(lambda _: (status, headers or {}, body), (REMOTE, 443) if keyed else LOCAL, secure=keyed)

    return start


def search(waldo, *more, query=QUERY, env=KEYS, **options):
    return waldo.play(call("search", query=query), *more, "done", env=env, **options)


def result(task):
    return task.results[0]["text"]


def test_search_is_offered_only_with_a_service(waldo):
    def offered():
        listing = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
        return "search" in [tool["name"] for tool in json.loads(waldo("mcp", input=listing).stdout)["result"]["tools"]]

    assert not offered()
    waldo.configure(search_url="http://localhost:8888")
    assert offered()
    waldo.configure(tools_denied="search")
    assert not offered()


@pytest.mark.parametrize("service", REPLIES)
def test_each_service_is_asked_in_its_own_way_with_no_question(waldo, serve, service):
    seen = serve(service)
    assert result(search(waldo)) == FOUND
    (request,) = seen
    url = urlsplit(request.path)
    asked = json.loads(request.body) if request.body else {name: one for name, (one,) in parse_qs(url.query).items()}
    keyed = {name: value for name, value in request.headers.items() if KEY in value}
    assert (request.command, url.path, asked, keyed) == {
        "searxng": ("GET", "/search", {"q": QUERY, "format": "json"}, {}),
        "brave": ("GET", "/res/v1/web/search", {"q": QUERY, "count": "10"}, {"X-Subscription-Token": KEY}),
        "tavily": ("POST", "/search", {"query": QUERY, "max_results": 10}, {"Authorization": f"Bearer {KEY}"}),
    }[service]


def test_a_remote_service_is_reached_over_tls_through_the_gate(island, waldo):
    seen = island.web(lambda _: (200, {}, json.dumps(REPLIES["tavily"])), (REMOTE, 443), secure=True)
    waldo.configure(search_service="Tavily", search_url="https://pkg.test/search")
    assert "certificate" in result(search(waldo)) and not seen
    assert result(search(waldo, env=KEYS | {"SSL_CERT_FILE": island.certificate})) == FOUND
    assert seen[0].path == "/search"


def test_results_are_outside_content_and_the_host_opens_to_nothing_else(waldo, serve):
    seen = serve("searxng")
    others = call("remember", text="x"), call("fetch", url="http://localhost:8888/"), shell("curl localhost:8888")
    task = search(waldo, *others)
    assert [bool(each.get("failed")) for each in task.results] == [False, True, True, True] and len(seen) == 1
    assert "outside content" in task.results[1]["text"]


@pytest.mark.parametrize("where", ["vault", "environment"])
def test_the_key_reaches_only_the_service_even_if_that_repeats_it(waldo, serve, where):
    seen = serve("brave", {"error": {"detail": f"{'x' * 290} {KEY}"}}, 401)
    if where == "vault":
        waldo("secret", "set", "BRAVE_API_KEY", input=KEY, check=True)
    task = search(waldo, shell("env"), env={} if where == "vault" else {"BRAVE_API_KEY": f" {KEY} \r"})
    assert seen[0].headers["X-Subscription-Token"] == KEY and "It says: xxx" in result(task)
    assert KEY[:8] not in task.stdout + task.stderr
    waldo("stop", check=True)
    assert not files_holding(waldo.dir, KEY[:8])


def test_a_redirect_is_not_followed_even_to_a_granted_host(island, waldo, serve):
    elsewhere = island.web(lambda _: (200, {}, "{}"), ("127.0.0.1", 81))
    serve("brave", "", 307, {"Location": "http://localhost:81/"})
    assert "follows no redirect" in result(search(waldo, flags=["--allow-host", "localhost:81"])) and not elsewhere


def test_it_works_beside_a_secret_that_is_tied_to_another_host(waldo, serve):
    serve("tavily")
    waldo("secret", "set", "TOKEN", "--host", "pkg.test", input="another long value", check=True)
    task = search(waldo, flags=["--allow-secret", "TOKEN"])
    assert result(task) == FOUND
    assert [(cap["kind"], cap["target"]) for cap in task.of("command_started")[0]["caps"]] == [("host", "pkg.test")]


def test_a_sub_agent_that_only_looks_can_search(waldo, serve):
    serve("tavily")
    waldo("secret", "set", "TAVILY_API_KEY", input=KEY, check=True)
    waldo("start", check=True)
    with connect(waldo) as client:
        session = open_session(client, waldo, grants={"secrets": ["TAVILY_API_KEY"]})
        agent = {"task": "research", "looks_only": True}
        assert client.ask("tool", session=session, name="search", query="q", agent=agent).text == FOUND.encode()


@pytest.mark.parametrize(
    ("service", "status", "reply", "told"),
    [
        ("searxng", 403, "<h1>Forbidden</h1>", "add json to search.formats"),
        ("searxng", 429, "Too Many Requests", "server.limiter"),
        ("searxng", 200, "<html>a page</html>", "no list of results"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["ddg", "CAPTCHA"]]}, "(ddg: CAPTCHA)"),
        ("searxng", 200, " " * (3 << 20), "over 2 MiB"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, "mend BRAVE_API_KEY"),
        ("brave", 422, {"error": {"code": "VALIDATION", "detail": "Too long."}}, "shorter one. It says: Too long."),
        ("brave", 429, {"error": {"code": "RATE_LIMITED"}}, "rate limit"),
        ("tavily", 401, {"detail": {"error": "Unauthorized"}}, "mend TAVILY_API_KEY"),
        ("tavily", 432, {"detail": {"error": "Over."}}, "plan is used up"),
        ("tavily", 503, "", "try again later"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_services_error_names_its_cause_and_remedy(waldo, serve, service, status, reply, told):
    serve(service, reply, status)
    task = search(waldo)
    assert task.results[0]["failed"] and told in result(task)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"search_service": "brave", "search_url": "https://pkg.test"}, "waldo secret set BRAVE_API_KEY"),
        ({"search_service": "brave", "search_url": "http://localhost:8888"}, "unencrypted; use https"),
        ({"search_service": "brave", "search_url": "http://pkg.test"}, "unencrypted; use https"),
        ({"search_service": "searxng"}, "waldo config set search_url"),
        ({"search_service": "bing"}, "use searxng, brave or tavily"),
        ({"search_url": "http://me:word@localhost:8888"}, "no password"),
        ({"search_url": "localhost:8888"}, "must begin with http"),
        ({"search_url": "http://localhost:8888"}, "check search_url and the network"),
    ],
)
def test_a_wrong_setting_is_named(waldo, settings, told):
    waldo.configure(**settings)
    assert told in result(search(waldo, env={}))


def test_results_are_bounded_and_stay_text(waldo, serve):
    odd = [{"title": "no address"}, 7, {"title": "a\x1b[2J\n2. forged", "url": "http://a.test/", "content": None}]
    seen = serve("searxng", {"results": odd + [HIT | {"content": "word " * 999}] * 30})
    text = result(search(waldo))
    assert text.startswith("1. a\\x1b[2J 2. forged\n   http://a.test/\n\n2. Vec") and text.count("\n\n") == 9
    assert len(text) < 8000
    assert all("`query` must" in result(search(waldo, query=query)) for query in (" ", "x" * 2000)) and len(seen) == 1


def test_no_results_is_no_failure(waldo, serve):
    serve("brave", {"type": "search", "query": {"original": "q"}})
    task = search(waldo)
    assert not task.results[0].get("failed") and result(task).startswith("No results")


def test_a_service_whose_name_leads_to_a_private_address_takes_no_question(island, waldo):
    island.web(lambda _: (200, {}, json.dumps(REPLIES["searxng"])), LOCAL)
    waldo.configure(search_url="http://inward.test:8888")
    task = search(waldo, call("fetch", url="http://inward.test:8888/"), flags=["--allow-host", "inward.test:8888"])
    assert result(task) == FOUND and task.results[1]["failed"]


def test_a_search_does_not_vouch_for_a_remembered_grant(waldo, serve):
    serve("searxng")
    online = shell("true", needs={"hosts": ["*"]})
    assert play_answering(waldo, "always", online).asked == ["host *"]
    assert play_answering(waldo, "deny", online).asked == []
    assert play_answering(waldo, "deny", call("search", query="q"), online).asked == ["host *"]
