"""A login to an MCP server, whose tokens travel on a named pipe."""

import contextlib
import subprocess

from support.oauth import Service, visit
from support.plugins import configure, use


def test_a_login_is_made_by_the_browser_or_a_paste_and_renewed(waldo):
    with contextlib.ExitStack() as stack:
        service = Service(stack)
        configure(waldo, tracker={"url": service.url})
        for pasting in False, True:
            process = waldo.spawn("mcp", "login", "tracker", "--no-browser", *waldo.flags, stdin=subprocess.PIPE)
            url = process.line(2).decode().strip()
            pasted = f"{service.authorize(url)}\r\n" if pasting else visit(url) and ""
            assert "logged in" in process.finish(pasted.encode()).stdout
        service.access.clear()
        assert "read done with [hidden secret]" in waldo.play(use("read", "tracker"), "end").stdout
        assert service.trades[-1]["grant_type"] == "refresh_token"
