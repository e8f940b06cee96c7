"""Awkward JSON values, values that a JSON Schema allows, and small changes to a valid value."""

import json
import math
from functools import reduce

# None is between 400 and a million, where a count of epochs or trees is allowed but slow.
WHOLES = [0, 1, -1, 2, 3, 7, -2, 65, 301, 2**31 - 1, 2**31, 2**32, 2**53 + 1, 2**63 - 1, 2**63]
WHOLES += [2**64, -(2**63) - 1, 10**30, 10**100, 10**400]
REALS = [0.0, -0.0, 0.5, 1.0, -1.5, 1e-9, 1 - 1e-16, 5e-324, 1e-300, 1e-40, 1e15, 1e19, 1e39]
REALS += [1e100, -1e100, 1e200, 1.7e308, math.inf, -math.inf, math.nan]
TEXTS = [
    *("", " ", "\n", "\t", "\0", "a\0b", "a\r\nb", "\ud800", "\ufeff", "\u202e", "\uffff", "😀"),
    *("京都", "か\u3099", "İß", "²", "٣", "１２", "x" * 250, "é" * 5000, "9" * 5000, "9" * 25),
    *("0", "1", "-1", "+1", "007", "1.0", "1e999", "1e-999", "nan", "inf", "NA", "null", "true"),
    *("?", "*", ".", "..", ",", ";", '"', "'", "\\", "%", "%s", "{0}", "$x^$", "<b>&", "=1+1"),
    *("1,5", "1.234,5", "$5", "(5)", "5%", "5 kg", "<5", "1-2", "0x10", "1_0", "1:30", "P1D"),
    *("2026-02-30", "0001-01-01", "9999-12-31T23:59:59-23:59", "01/02/03", "2026-W53", "24:00"),
    *("2026-01-01T00:00:00+99:00", "99999999:00:00", "1 Jan 99999", "{", "[]", "{}", "(", "(a"),
    *("()", "(a)", "(a,b);", "((...", "ACGU", "auto", "none", "production", "label", "id", "x0"),
    *("utf-16", "utf-7", "cp932", "idna", "hex", "rot13", "unicode_escape", "undefined"),
]  # fmt: skip
NESTS = [reduce(lambda inner, _: [inner], range(depth), 0) for depth in (1, 2, 3, 40, 190, 280)]
OTHERS = [None, None, True, False, [], {}, [[]], [None], [{}], {"": None}, {"a": {"b": [1]}}]


def awkward(random):
    return random.choice(random.choice([WHOLES, REALS, TEXTS, TEXTS, OTHERS, OTHERS + NESTS]))


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def as_bytes(value):
    return as_text(value).encode(errors="surrogatepass")


def allowed(random, schema, document, words, depth=0):
    """Mostly within the schema, and often at its edge. `words` are names that mean something."""

    def inner(part):
        return allowed(random, part, document, words, depth + 1)

    if not isinstance(schema, dict) or depth > 7:
        return awkward(random)
    if "$ref" in schema:
        return inner(reduce(dict.get, schema["$ref"].split("/")[1:], document))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return inner(random.choice([one for one in options if one != {"type": "null"}]))
    if "enum" in schema or "const" in schema:
        return random.choice(schema.get("enum") or [schema["const"]])
    if schema.get("type") == "array":
        parts = schema.get("prefixItems") or [schema.get("items")] * random.randint(1, 3)
        return list(map(inner, parts))
    if fields := schema.get("properties"):
        needed = {"type", *schema.get("required", ())}
        return {n: inner(of) for n, of in fields.items() if n in needed or random.random() < 0.3}
    if schema.get("type") == "object":
        keys = random.choices(words, k=random.randint(1, 2))
        return {key: inner(schema.get("additionalProperties")) for key in keys}
    return _scalar(random, schema, words)


def _scalar(random, schema, words):
    kind = schema.get("type")
    if kind in ("integer", "number"):
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
        pool = WHOLES[:7] * 3 + WHOLES if kind == "integer" else REALS[:-3] + [0.1, 0.9, 2] * 2
        return random.choice([one for one in pool if low <= one <= high] or [low])
    if kind == "boolean":
        return random.random() < 0.5
    if kind == "string":
        return random.choice(words if random.random() < 0.75 else TEXTS)
    return awkward(random)


def changed(random, value):
    """A copy that differs in one place, which is usually a leaf."""
    if isinstance(value, dict | list) and value and random.random() < 0.8:
        copy = value.copy()
        at = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy[at] = changed(random, value[at])
        return copy
    if random.random() < 0.25:
        return awkward(random)
    if isinstance(value, list) and value:
        return _changed_list(random, value)
    if isinstance(value, dict) and value:
        key = random.choice(list(value))
        rest = {name: part for name, part in value.items() if name != key}
        return random.choice(
            [rest, *(of | {random.choice(TEXTS): value[key]} for of in (rest, value))]
        )
    if isinstance(value, str):
        at, text = random.randint(0, len(value)), random.choice(TEXTS)
        return random.choice(
            [text, text, value[:at], value[:at] + text + value[at:], value.upper()]
        )
    if type(value) is int:
        return random.choice([random.choice(WHOLES)] * 3 + [value + 1, value - 1, str(value)])
    return random.choice(REALS) if isinstance(value, float) else awkward(random)


def _changed_list(random, items):
    at = random.randrange(len(items))
    one = items[at]
    return random.choice(
        [
            items[:at],
            items[at:],
            [one],
            one,
            [*items, one],
            [one] * len(items),
            items[::-1],
            [items],
        ]
    )


def with_changed_column(random, rows):
    """One column gets awkward cells of one sort, in every row or in some."""
    first = rows[0]
    if not (first and isinstance(first, list | dict)):
        return changed(random, rows)
    at = random.choice(list(first) if isinstance(first, dict) else range(len(first)))
    pool = random.choice([WHOLES, REALS[:-5], REALS[:-5], TEXTS, TEXTS, OTHERS])
    cells, share = random.sample(pool, random.randint(1, 3)), random.choice([1, 1, 0.5, 0.1])

    def row_with(row):
        if type(row) is not type(first) or random.random() > share:
            return row
        cell = random.choice(cells)
        return row | {at: cell} if isinstance(row, dict) else [*row[:at], cell, *row[at + 1 :]]

    return list(map(row_with, rows))
