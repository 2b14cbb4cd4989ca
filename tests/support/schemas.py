"""Schemas of the kinds that providers refuse, each with arguments that fit it, and the providers' rules."""

import re

STRING, NUMBER = {"type": "string"}, {"type": "number"}


def obj(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def nested(depth, schema, value):
    return (schema, value) if not depth else nested(depth - 1, obj(a=schema), {"a": value})


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def doubling(count):
    return {f"d{n}": obj(a=ref(f"d{n + 1}"), b=ref(f"d{n + 1}")) for n in range(count)} | {f"d{count}": STRING}


ODD_NAMES = "$top", "_top", "@top", "required", "filter[é]", "", "x" * 65, "x" * 66
HARD = {
    "any_of_on_top": (obj(a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"b": "x"}),
    "one_of_untyped": (
        {"oneOf": [obj("k", "a", k={"const": "a"}, a=STRING), obj("k", "b", k={"const": "b"}, b=NUMBER)]},
        {"k": "b", "b": 1},
    ),
    "all_of_on_top": (
        {"allOf": [obj("a", a=STRING), {"oneOf": [obj(b=NUMBER)]}, {"anyOf": [obj(c=NUMBER)]}], "not": obj("z")},
        {"a": "x", "b": 1, "c": 2},
    ),
    "condition": (obj(a=STRING) | {"if": obj("a"), "then": obj(b=NUMBER)}, {"a": "x", "b": 1}),
    "ref_on_top": (ref("in") | {"$defs": {"in": obj("a", a=STRING)}}, {"a": "x"}),
    "no_items": (obj(a={"type": "array"}, b={"type": "array", "items": {}}), {"a": [1, "x", {"k": 1}], "b": [[1]]}),
    "tuples": (
        obj(a={"type": "array", "items": [STRING, NUMBER]}, b={"prefixItems": [NUMBER], "items": False}),
        {"a": ["x", 1], "b": [2]},
    ),
    "no_properties": (
        obj(a={"type": "object"}, b={"additionalProperties": NUMBER}, c={"patternProperties": {"^x": STRING}}),
        {"a": {"k": 1}, "b": {"k": 2}, "c": {"x": "y"}},
    ),
    "empty_members": ({"type": "object", "properties": [], "required": None}, {}),
    "untyped": (obj(a=True, b={"description": "Any."}, c={"enum": ["x"]}, d=False), {"a": 1, "b": {}, "c": "x"}),
    "type_lists": (
        obj("a", a={"type": ["string", "null"]}, b={"type": ["array", "null"], "items": {"type": ["object", "null"]}}),
        {"a": None, "b": [None, {"k": 1}]},
    ),
    "type_beside_any_of": (obj(a=STRING | {"anyOf": [{"format": "uri"}, {"enum": ["x"]}]}), {"a": "x"}),
    "optional": (obj(a={"anyOf": [ref("t"), {"type": "null"}], "default": None}) | {"$defs": {"t": NUMBER}}, {"a": 1}),
    "described": (obj(a={"description": "A.", "anyOf": [{"not": {}}, NUMBER | {"minimum": 1}, STRING]}), {"a": 1}),
    "references": (
        obj(a=STRING, b={"$ref": "#/properties/a", "description": "B."}, c=ref("gone"), d={"$ref": "other.json"}),
        {"b": "x", "c": 1, "d": True},
    ),
    "cycle": (
        obj(t=ref("t"), up={"$ref": "#"}) | {"$defs": {"t": obj("n", n=STRING, kids={"items": ref("t")})}},
        {"t": {"n": "a", "kids": [{"n": "b", "kids": []}]}, "up": {"up": {}}},
    ),
    "doubling": (obj(a=ref("d0")) | {"$defs": doubling(40)}, {"a": {"b": {}}}),
    "deep": nested(20, STRING, "x"),
    "bounds": (
        obj(
            a=obj(s=STRING | {"maxLength": 65536}, p=STRING | {"pattern": r"\S(?!x)"}, f=STRING | {"format": "path"}),
            n={"type": "integer", "minimum": 0.5, "maximum": 2**53 - 1, "exclusiveMinimum": True, "default": "1"},
            v={"type": "array", "items": STRING, "maxItems": 10000, "minContains": 1},
        ),
        {"a": {"s": "x"}, "n": 1, "v": []},
    ),
    "enums": (
        obj(a={"enum": ["a/b", ""]}, b={"enum": [1, 2]}, c={"enum": ["x", 1, None]}, d=STRING | {"enum": ['"\\']}),
        {"a": "a/b", "b": 2, "c": 1, "d": '"\\'},
    ),
    "undefined": (obj("a", "a", "b", a=STRING | {"description": ["not", "text"]}), {"a": "x", "b": 1}),
    "names": (obj("$top", **dict.fromkeys(ODD_NAMES, NUMBER)), {"$top": 1}),
    "inner_names": (obj(a=obj("$ref", **{"$ref": STRING, "a b": STRING})), {"a": {"$ref": "x", "a b": "y"}}),
}

KEYWORDS = {"type", "anyOf", "description", "enum", "items", "properties", "required", "additionalProperties"}
PLAIN_NAME = re.compile("[a-zA-Z0-9_.-]{1,64}")
RULES = {
    "a keyword that some refuse": lambda part: set(part) - KEYWORDS,
    "neither one type nor anyOf, or both": lambda part: isinstance(part.get("type"), str) == ("anyOf" in part),
    "no items": lambda part: part.get("type") == "array" and not isinstance(part.get("items"), dict),
    "no properties": lambda part: part.get("type") == "object" and not isinstance(part.get("properties"), dict),
    "required but not defined": lambda part: set(part.get("required") or ()) - set(part.get("properties") or ()),
    "an odd enum": lambda part: any(
        not (isinstance(v, str) and re.fullmatch(r'[^/"\\]+', v)) for v in part.get("enum", ())
    ),
    "a property named like a keyword": lambda part: {"$ref", "required"} & set(part.get("properties", ())),
    "two descriptions": lambda part: "description" in part and any("description" in f for f in part.get("anyOf", ())),
}


def faults_below(part, depth):
    if not isinstance(part, dict) or depth > 10:
        return ["no schema, or too deep"]
    inner = [*dict(part.get("properties", {})).values(), *part.get("anyOf", ())]
    inner += [part[key] for key in ("items", "additionalProperties") if isinstance(part.get(key), dict)]
    own = [rule for rule, breaks in RULES.items() if breaks(part)]
    return own + [fault for each in inner for fault in faults_below(each, depth + 1)]


def faults(schema):
    """Why some provider would refuse it."""
    plain = schema.get("type") == "object" and all(map(PLAIN_NAME.fullmatch, schema.get("properties", ())))
    return faults_below(schema, 0) + ([] if plain else ["not an object with plain names"])


TYPES = {str: {"string"}, int: {"integer", "number"}, bool: {"boolean"}, list: {"array"}, dict: {"object"}}


def admits(fitted, value):
    """As a grammar reads it: an object has no other properties unless it says so."""
    if isinstance(fitted, bool):
        return fitted
    if "anyOf" in fitted:
        return any(admits(form, value) for form in fitted["anyOf"])
    if fitted["type"] not in TYPES.get(type(value), {"null"}) or value not in fitted.get("enum", [value]):
        return False
    if isinstance(value, dict):
        others = fitted.get("additionalProperties", False)
        whole = set(fitted.get("required", ())) <= set(value)
        return whole and all(admits(fitted["properties"].get(key, others), each) for key, each in value.items())
    return not isinstance(value, list) or all(admits(fitted["items"], each) for each in value)
