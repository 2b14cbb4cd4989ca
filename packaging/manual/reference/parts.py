"""The generated parts of the reference, as Markdown. Each function under @part fills the {{hole}} of its name."""

import sys
import textwrap
from collections import defaultdict

import sources

PARTS = {}
SENDERS = {"NEW": "anyone", "USER": "client", "BRAIN": "brain"}
WIDTH = 120
BRIEF_WORDS = 3


def part(function):
    PARTS[function.__name__] = function
    return function


def code(*words):
    """One span of code, of those words that are not empty."""
    text = " ".join(filter(None, words))
    return text and f"`{text}`"


def listed(words):
    """In lines that break only between the words, which may hold spaces."""
    text = ", ".join(word.replace(" ", "\N{NBSP}") for word in words)
    return textwrap.fill(text, WIDTH, break_on_hyphens=False).replace("\N{NBSP}", " ")


def table(heads, rows):
    lines = [heads, ["-"] * len(heads), *rows]
    return "\n".join("|" + "|".join(cell.replace("|", "\\|") for cell in line) + "|" for line in lines)


def prose(text):
    """Help is plain text, in which only `code` is Markdown."""
    pieces = text.split("`")
    pieces[::2] = [piece.replace("\\", "\\\\").replace("*", "\\*") for piece in pieces[::2]]
    return "`".join(pieces)


def spelled_flag(flag):
    return code(f"--{flag['name']}", flag["value"]) + (f", `-{flag['letter']}`" if flag["letter"] else "")


@part
def commands(tables):
    """A flag is explained under the first command that takes it, unless to refer there would be no shorter."""
    lines, first_taker = [], {}
    for command in tables["commands"]:
        name, shared = code("waldo", command["name"]), defaultdict(list)
        lines.append(f"- **{code('waldo', command['name'], command['operands'])}**: {prose(command['summary'])}")
        for flag in command["flags"]:
            taker = first_taker.setdefault((flag["name"], flag["help"]), name)
            if taker == name or len(flag["help"].split()) <= BRIEF_WORDS:
                lines.append(f"  - {spelled_flag(flag)}: {prose(flag['help'])}")
            else:
                shared[taker].append(code(f"--{flag['name']}"))
        lines += (f"  - {', '.join(flags)}: as for {taker}" for taker, flags in shared.items())
    return "\n".join(lines)


@part
def commands_with_grants(tables):
    return listed(code(command["name"] or "waldo") for command in tables["commands"] if command["grants"])


@part
def grants(tables):
    rows = ((spelled_flag(flag), prose(flag["help"])) for flag in tables["grants"])
    return table(("flag", "does"), rows)


@part
def exit_statuses(_):
    return table(("status", "meaning"), sources.exit_statuses())


@part
def keys(_):
    return table(("key", "does"), ((key, prose(does)) for key, does in sources.keys()))


@part
def slashes(tables):
    rows = ((code(f"/{slash['name']}", slash["operands"]), prose(slash["description"])) for slash in tables["slashes"])
    return table(("command", "does"), rows)


@part
def settings(tables):
    def row(setting):
        return code(setting["name"]), code(setting["default"]), code(setting["variable"]), prose(setting["help"])

    return table(("setting", "default", "variable", "meaning"), map(row, tables["settings"]))


def service_table(services):
    def row(service):
        return code(service["name"]), code(*service["keys"]), code(service["url"]), code(service["model"])

    return table(("provider", "key", "address", "model"), map(row, services))


@part
def services(tables):
    return service_table(tables["services"])


@part
def named_services(tables):
    return service_table(tables["named_services"])


def arguments(schema):
    """As `path offset? edits?[{old new}]`."""
    required = schema.get("required", [])
    properties = schema["properties"].items()
    return " ".join(name + "?" * (name not in required) + inside(value) for name, value in properties)


def inside(schema):
    if "anyOf" in schema:
        return inside(schema["anyOf"][0])
    if "enum" in schema:
        return ":" + "/".join(schema["enum"])
    if "items" in schema:
        return f"[{inside(schema['items'])}]"
    return f"{{{arguments(schema)}}}" if schema.get("properties") else ""


@part
def tools(_):
    def row(name, tool):
        more = "…" if tool.get("runs_a_command") else ""
        return code(name), code(arguments(tool["parameters"]), more), prose(tool["description"])

    described, _ = sources.tools()
    return table(("tool", "arguments", "what the model is told"), (row(*each) for each in described.items()))


@part
def command_arguments(_):
    _, shared = sources.tools()
    return code(arguments({"properties": shared}))


@part
def checks(tables):
    return listed(map(code, tables["checks"]))


@part
def web_routes(_):
    methods = {}
    for method, path in sources.web_routes():
        methods.setdefault(path, []).append(method)
    return listed(code("/".join(names), path) for path, names in methods.items())


@part
def error_codes(_):
    return listed(map(code, sources.error_codes()))


def fields(tables, message):
    """As `session! limit:int argv[]`."""

    def spelled(field):
        kind = "" if field["type"] == "string" else f":{field['type']}"
        return field["name"] + kind + "[]" * field["list"] + "!" * field["required"]

    return code(*map(spelled, tables["messages"][message]))


def answered():
    """Each request that hands takes, with who may send it and its response."""
    responses = sources.responses()
    for name, roles in sources.requests().items():
        if name not in responses:
            sys.exit(f'say "{name} -> RESPONSE" in a comment beside its declaration in proto/messages/')
        yield name, roles, responses[name]


@part
def envelope(tables):
    return fields(tables, "envelope")


@part
def requests(tables):
    def row(name, roles, response):
        return code(name), ", ".join(SENDERS[role] for role in roles), code(response), fields(tables, name)

    return table(("request", "from", "response", "fields"), (row(*each) for each in answered()))


@part
def events(tables):
    told = sources.brain_events()
    rows = ((code(name), "brain" if name in told else "hands", fields(tables, name)) for name in sources.events())
    return table(("event", "from", "fields"), rows)


def types_reached(tables):
    """The responses, and the types of all that a request, an event or a response holds, at any depth."""
    shown = {*sources.requests(), *sources.events(), "envelope"}
    reached = shown | {response for *_, response in answered()} | {"failure"}
    while more := {field["type"] for name in reached for field in tables["messages"].get(name, [])} - reached:
        reached |= more
    return sorted(reached - shown)


@part
def types(tables):
    def row(name):
        values = tables["enumerations"].get(name)
        return code(name), code("/".join(values)) if values else fields(tables, name)

    known = tables["messages"] | tables["enumerations"]
    return table(("type", "fields, or values"), (row(name) for name in types_reached(tables) if name in known))
