"""waldo-fetch: pages as text, within bounds, and redirects only where granted."""

import gzip
import itertools
import time

import msgpack
import pytest

from support.asking import play_answering
from support.harness import BIN, call, lengthening
from support.island import REMOTE, remote_grants

HTML = {"Content-Type": "text/html"}


@pytest.fixture
def fetch(island):
    def run(url="http://pkg.test/docs/page", env=None, **fields):
        request = msgpack.packb({"name": "fetch", "url": url, **fields})
        done = island.run(BIN / "waldo-fetch", input=request, text=False, env=env or {}, check=True)
        output = msgpack.unpackb(done.stdout)
        return {"failed": False, **output, "text": output["text"].decode()}

    return run


def test_a_page_becomes_readable_text(island, fetch):
    page = """<!doctype html><title>The  title</title><style>p {}</style><script>if (a<b) hide("<p>")</script>
        <nav><a href=/>Home</a></nav><main><h2>Use <code>f()</code></h2><p hidden>unseen</p>
        <p>Fish &amp;
        chips, <b>in</b>line, <a href="../next?q=1">a <i>link</i></a><a href=/icon><svg></svg></a>.<br>Next
        <ol><li><p>one</p><ul><li>inner</ul><li>two</ol><pre><code>\nif x:\r\n    <span>y</span>\n</code></pre>
        <table><tr><th>k<th>v<tr><td>1<td><img alt="a cat"></table><a href="javascript:x()">end</a></main>"""
    island.web(lambda _: (200, HTML, page))
    assert fetch()["text"] == (
        "Title: The title\n\n## Use `f()`\n\nFish & chips, inline, [a link](http://pkg.test/next?q=1).\nNext\n\n"
        "1. one\n  - inner\n2. two\n\n```\nif x:\n    y\n```\n\nk | v\n1 | (image: a cat)\n\nend"
    )


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("text/html", "<p>café €".encode()),
        ("text/html", "<meta charset=iso-8859-15><p>café €".encode("iso-8859-15")),
        ('text/html; Charset="ISO-8859-1"', "<p>café €".encode("cp1252")),
        ("text/html; charset=utf-8", "<meta charset=latin1><p>café €".encode()),
        ("text/html; charset=nonsense", "<p>café €".encode("utf-8-sig")),
        ("text/plain", "café €".encode("utf-16")),
        ("text/html", "<meta charset=utf-16><p>café €".encode()),
        ("application/json", "café €".encode()),
    ],
)
def test_any_encoding_gives_the_same_text(island, fetch, header, body):
    island.web(lambda _: (200, {"Content-Type": header}, body))
    assert fetch()["text"] == "café €"


def test_unclosed_tags_do_not_cut_a_page_short(island, fetch):
    island.web(lambda _: (200, HTML, "<div><font>" * 50_000 + "the end"))
    assert fetch()["text"] == "the end"


@pytest.mark.parametrize("separator", ["<br>", " "])
def test_the_parts_of_a_long_page_add_up_to_it(island, fetch, separator):
    island.web(lambda _: (200, HTML, separator.join(f"é{number}é" for number in range(400))))
    joined, offset = "", 0
    while True:
        text = fetch(max_bytes=1000, offset=offset)["text"]
        assert len(text.encode()) <= 1000
        part, _, note = text.partition("\n[The page goes on. Fetch it with `offset` ")
        joined += part
        if not note:
            break
        offset = int(note.partition(",")[0])
    assert offset and joined == fetch()["text"]
    for bad in (-1, len(joined.encode()), 1 << 62):
        output = fetch(offset=bad)
        assert output["failed"] and "`offset`" in output["text"]


@pytest.mark.parametrize("body", ["endless", "bomb"])
def test_a_huge_page_is_cut_and_says_so(island, fetch, body):
    chunk = "é".encode() * 500_000
    if body == "endless":
        island.web(lambda _: (200, HTML, itertools.repeat(chunk)))
    else:
        island.web(lambda _: (200, {"Content-Encoding": "gzip"}, gzip.compress(chunk * 20, 1)))
    output = fetch(max_bytes=1000)
    assert not output["failed"] and len(output["text"].encode()) <= 1000
    assert output["text"].startswith("éé") and "The page goes on" in output["text"]


def test_an_image_is_passed_on_and_other_binaries_are_not(island, fetch):
    island.web(lambda request: (200, {"Content-Type": request.path[1:]}, b"\x89PNG\0"))
    assert fetch("http://pkg.test/image/png")["media"] == b"\x89PNG\0"
    output = fetch("http://pkg.test/application/zip")
    assert output["failed"] and "application/zip" in output["text"]


def test_an_error_gives_its_status_and_its_page(island, fetch):
    island.web(lambda _: (404, HTML, "<h1>No such crate</h1>"))
    output = fetch()
    assert output["failed"] and output["text"] == "The server answered HTTP 404.\n\n# No such crate"


def test_tls_is_verified(island, fetch):
    island.web(lambda _: (200, {}, "secure"), (REMOTE, 443), secure=True)
    assert "certificate" in fetch("https://pkg.test")["text"]
    assert fetch("https://pkg.test", env={"SSL_CERT_FILE": str(island.certificate)})["text"] == "secure"


def test_only_http_is_fetched_and_loops_end(island, fetch):
    secret = island.folder / "secret"
    secret.write_text("canary")
    island.web(lambda request: (302, {"Location": "/loop" if request.path == "/loop" else secret.as_uri()}, ""))
    assert "must begin with http" in fetch(secret.as_uri())["text"]
    assert "must begin with http" in fetch(env={"WALDO_HOSTS": "*"})["text"]
    assert "more than 10 times" in fetch("http://pkg.test/loop")["text"]


def test_where_nothing_is_held_a_redirect_is_followed_only_where_granted(island, fetch):
    moves = {"/a": "/b", "/b": "http://other.test/c?d"}
    seen = island.web(lambda r: (302, {"Location": moves[r.path]}, "") if r.path in moves else (200, HTML, "<p>there"))
    assert "fetch this URL next: http://other.test/c?d" in fetch("http://pkg.test/a")["text"]
    assert [request.path for request in seen] == ["/a", "/b"]
    followed = fetch("http://pkg.test/a", env={"WALDO_HOSTS": "other.test"})
    assert followed["text"] == "Redirected to http://other.test/c?d\n\nthere"


def test_the_tool_is_held_at_a_redirect_to_another_host_and_its_clock_stops(island, waldo):
    island.web(lambda _: (302, {"Location": "http://localhost:81/c"}, ""))
    seen = island.web(lambda _: (200, HTML, "<p>there"), ("127.0.0.1", 81))
    step = call("fetch", url="http://pkg.test/a")
    refused = play_answering(waldo, "deny", step, flags=remote_grants())
    assert "the sandbox denied host: 127.0.0.1:81" in refused.results[0]["text"] and not seen
    for seconds in lengthening(1):
        flags = [*remote_grants(), "--set", f"command_seconds={seconds}"]
        task = play_answering(waldo, lambda _, s=seconds: time.sleep(s + 0.3) or "once", step, flags=flags)
        if not task.results[0]["failed"]:
            break
    assert task.results[0]["text"].startswith("Redirected to http://localhost:81/c\n\nthere")


def test_the_tool_gives_up_on_a_silent_server(island, waldo):
    island.listener((REMOTE, 80))
    flags = [*remote_grants(), "--set", "command_seconds=1"]
    assert (
        "ran out of time" in waldo.play(call("fetch", url="http://pkg.test/"), "done", flags=flags).results[0]["text"]
    )


def test_the_tool_needs_a_grant(island, waldo):
    seen = island.web(lambda _: (200, HTML, "there"))
    task = waldo.play(call("fetch", url="http://pkg.test/"), "done")
    assert "host pkg.test" in str(task.results[0]) and not seen


@pytest.mark.parametrize("rest", [b" \xff", "漢".encode() * 2_000_000], ids=["stray byte", "cut inside a character"])
def test_a_flaw_does_not_make_undeclared_utf8_another_encoding(island, fetch, rest):
    island.web(lambda _: (200, {"Content-Type": "text/plain"}, "café €".encode() + rest))
    assert fetch()["text"].startswith("café €")


def test_a_list_is_numbered_from_its_start(island, fetch):
    island.web(lambda _: (200, HTML, "<ol start=3><li>c<ol><li>x</ol><li>d</ol><ol start=junk><li>a</ol>"))
    assert fetch()["text"] == "3. c\n  1. x\n4. d\n\n1. a"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>10<sup>2</sup> m<sup></sup>", "10^2 m"),
        ("<meta http-equiv=Refresh content=\"0; URL='../new'\">", "Leads on to: http://pkg.test/new"),
        ("<meta http-equiv=refresh content=30><meta name=a content=b><p>live", "live"),
        ("<script>draw()</script>", "[The page has no text. Scripts are not run.]"),
        ("", "[The reply is empty.]"),
    ],
)
def test_the_text_keeps_what_a_page_means(island, fetch, page, text):
    island.web(lambda _: (200, HTML, page))
    assert fetch()["text"] == text


def test_a_url_is_escaped_as_a_browser_does(island, fetch):
    island.web(lambda request: (200, {}, request.path))
    assert fetch("http://pkg.test/a b%21?q=ü x")["text"] == "/a%20b%21?q=%C3%BC%20x"


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "0.0.0.0", "app.localhost"])
def test_the_sessions_own_server_takes_no_question(waldo, workspace, host):
    (workspace / "page.txt").write_text("served")
    server = call("shell", command="python3 -m http.server 8000 --bind 0.0.0.0", background=True)
    ready = call("shell", command="until curl -s localhost:8000; do sleep 0.02; done")
    task = play_answering(waldo, "deny", server, ready, call("fetch", url=f"http://{host}:8000/page.txt"))
    assert task.results[2]["text"] == "served" and not task.asked


def test_another_programs_local_port_still_asks_and_is_outside_content(island, waldo):
    seen = island.web(lambda _: (200, {}, "theirs"), ("127.0.0.1", 8000))
    step = call("fetch", url="http://localhost:8000/")
    refused = play_answering(waldo, "deny", step)
    assert refused.asked == ["host localhost:8000"] and refused.results[0]["failed"] and not seen
    allowed = play_answering(waldo, "once", step, call("remember", text="x"))
    assert allowed.results[0]["text"].startswith("theirs") and "localhost:8000" in allowed.of("question")[1]["source"]
