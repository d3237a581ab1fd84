"""Values that break servers, and a walk that puts each of them at each place of a JSON schema."""

import base64
import json
from random import Random

from msgspec import Raw


def wide(characters):
    """Four bytes to a character, and no pattern that PostgreSQL could compress to fit an index row."""
    random = Random(characters)
    return "".join(chr(random.randrange(0x20000, 0x2A6DF)) for _ in range(characters))


def nested(depth, opening=b"[", closing=b"]"):
    return Raw(opening * depth + b"0" + closing * depth)


def _cursor(position):
    return base64.urlsafe_b64encode(position.encode(errors="surrogatepass")).decode().rstrip("=")


NUL = "a\0b"
TEXTS = [
    *("", " ", "\0", NUL, "\\u0000", "\\\0", "\ud800", "a\udfffb", Raw(b'"\xff"'), "\uffff", "\U0010ffff", "\r\n"),
    *("%", "_", "'", '"', "\\", "$1 ?1 {0} %s", "a:b", ":", "*", "a* OR (b", "!a & b:*", "-", "\u0301", "\u0130"),
    *("\u00b2", "\u0663", "-1", "0", "9" * 19, "9" * 500, "API-0", "API-\u00b2", "API-" + "9" * 19, "API-" + "9" * 500),
    *("tsk_", "prj_", "usr_", "tsk_" + wide(26), "url:" + wide(496), "default", "x" * 500, "\ufdfa" * 500),
    *map(wide, (64, 500, 501, 520, 521, 2_000)),
]
NUMBERS = [
    *(-1, 0, 1, 999, 1_000, 10_000, 10**6, -(10**6), 10**6 + 1, 0.5, 1e-320, 1e308, -0.0, 100 * 365 * 86_400_000),
    *(sign * 2**bits + step for sign in (1, -1) for bits in (31, 53, 62, 63, 64) for step in (-1, 0)),
    *(10**400, Raw(b"9" * 5_000), Raw(b"1e999"), Raw(b"-1e999"), Raw(b"NaN"), Raw(b"Infinity")),
]
TIMES = [
    *("0000-01-01", "0001-01-01", "0001-01-01T00:00:00+23:59", "0001-01-01T00:00:00-23:59", "0999-12-31"),
    *("1969-12-31T23:59:59.999Z", "1970-01-01", "2029-12-31", "2030-01-01", "2030-02-30", "2030-01-01T24:00:00Z"),
    *("9999-12-31", "9999-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59-23:59", "9999-12-31T24:00:00Z"),
    *("10000-01-01", "2016-12-31T23:59:60Z", "2030-01-01T00:00:00+99:99", "2030-01-01T00:00:00." + "9" * 43 + "Z"),
]
CURSORS = [
    *("=", "A", "====", "\u00e9", "A" * 4_096, "A" * 4_097),
    *map(_cursor, ("0", "-1", "1.5", "\u00b2", "9" * 19, "9" * 3_000, "0" * 30, str(2**31), str(2**62 - 1))),
    *map(_cursor, ("\0", "\ud800", "'", " ", "~" * 3_000, "\U0010ffff", wide(760), "tsk_", "0000001:x")),
]
DOCUMENTS = [
    *(nested(depth, b'{"a":', b"}") for depth in (32, 33, 400, 900, 100_000)),
    *({"a": value} for value in (*NUMBERS[-12:], "\0", "\ud800", nested(900))),
    *({name: 1} for name in ("", "\0", "\ud800", wide(2_000), "`", " - at `$.a`")),
]
MISFITS = [None, True, [], {}, [None], "text", 7, nested(900), nested(100_000), {"\0": 1}, {"\ud800": 1}]


def encode(value):
    """JSON that keeps what a careful encoder would refuse."""
    if isinstance(value, Raw):
        return bytes(value)
    if isinstance(value, dict):
        return b"{%b}" % b",".join(b"%b:%b" % (encode(name), encode(each)) for name, each in value.items())
    if isinstance(value, list):
        return b"[%b]" % b",".join(map(encode, value))
    return json.dumps(value).encode()


def holds_nul(value):
    parts = value.values() if isinstance(value, dict) else value[:1] if isinstance(value, list) else ()
    return value is NUL or any(map(holds_nul, parts))


def as_text(value):
    """For a path, a query or a header."""
    if isinstance(value, list):
        return b",".join(map(as_text, value))
    return value.encode(errors="surrogatepass") if isinstance(value, str) else encode(value).strip(b'"')


class Shapes:
    """Walks JSON schemas. A text's usual value is its field's name, which `Stock.fill` makes real."""

    def __init__(self, components):
        self._components = components

    def _options(self, schema):
        if "$ref" in schema:
            return [self._components[schema["$ref"].rpartition("/")[2]]]
        if "anyOf" in schema:
            return [option for each in schema["anyOf"] for option in self._options(each)]
        return [] if schema.get("type") == "null" else [schema]

    def usual(self, schema, name=""):
        schema = self._options(schema)[0]
        if "enum" in schema:
            return schema["enum"][0]
        if schema.get("type") == "object":
            return {field: self.usual(schema["properties"][field], field) for field in schema.get("required", ())}
        if schema.get("type") == "array":
            return [self.usual(schema["items"], name)]
        return {"integer": 1, "number": 0, "boolean": True}.get(schema.get("type"), Usual(name))

    def variants(self, schema, name="", above=()):
        """The usual value with one part of it made awkward, in every way."""
        yield from MISFITS if above else ()
        for option in self._options(schema):
            kind = option.get("type")
            if "enum" in option:
                yield from (*option["enum"], "\0", "\ud800")
            elif kind == "array":
                yield [self.usual(option["items"], name)] * min(option.get("maxItems", 70_000), 70_000)
                yield from ([each] for each in self.variants(option["items"], name, above))
            elif "properties" in option:
                usual = self.usual(option)
                for field, below in option["properties"].items():
                    if field not in above:
                        yield from ({**usual, field: each} for each in self.variants(below, field, (*above, field)))
            elif kind == "string":
                yield Usual(name)
                is_time = name in ("at", "since") or name.endswith(("At", "After", "Before"))
                yield from CURSORS if name == "cursor" else [*TIMES, "\0", "\ud800"] if is_time else TEXTS
            else:
                yield from {"object": DOCUMENTS, "boolean": (True, False)}.get(kind, NUMBERS)


class Usual(str):
    """Stands for a value that suits the field of this name."""
