"""Reads the tables that tables.c cannot link with: data files, other programs' own, and those whose meaning is a
comment."""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def rows(path, pattern):
    """Each match in the file. Finding none is an error, so that a table that has moved cannot go missing unseen."""
    found = re.findall(pattern, (ROOT / path).read_text(), re.M)
    return found or sys.exit(f"{path} has nothing like {pattern}; mend {Path(__file__).relative_to(ROOT)}")


def exit_statuses():
    return rows("cli/core/command.h", r"^\tEXIT_\w+ = (\d+),(?: +/\* (.*) \*/)?")


def error_codes():
    return rows("common/err.c", r'\[ERR_\w+\] = "(\w+)"')


def keys():
    return rows("cli/chat/data/keys.txt", r"^(.*)\t(.*)$")


def tools():
    """Each tool's description and the schema of its arguments, by name; and the arguments that commands share."""
    own, for_plugins = (
        json.loads((ROOT / f"brain/tools/data/{name}.json").read_text()) for name in ("tools", "plugin-tools")
    )
    return {tool["name"]: tool for tool in own["tools"]} | for_plugins, own["command_parameters"]


def requests():
    """The roles that may send each request to hands, by its name."""
    routes = rows("hands/routes.c", r"^\t(?:ROW\(|\{)(\w+?)(?:_shape, +\w+)?, +(PEER_[\w |]+)")
    return {name: re.findall(r"PEER_(\w+)", roles) for name, roles in routes}


def responses():
    """From the declarations' comments, which say "request -> response"."""
    declarations = "".join(path.read_text() for path in sorted(ROOT.glob("proto/messages/*.def")))
    return dict(re.findall(r"(\w+) -> (\w+)", declarations))


def events():
    [table] = rows("client/event.h", r"#define CLIENT_EVENTS\(X\)((?:.*\\\n)*.*)")
    return re.findall(r"X\((\w+)\)", table)


def brain_events():
    [table] = rows("hands/serve/turn.c", r"brain_events\[\] = \{([^}]*)")
    return re.findall(r"(\w+)_shape", table)


def web_routes():
    return rows("web/routes.def", r'^ROUTE\((\w+), +"/v1/([^"]+)"')
