"""Damage to a file. An archive stays an archive, so that the damage reaches its reader."""

import gzip
import io
import json
import re
import zipfile
from contextlib import suppress

import numpy as np

from tests.data.forms import zipped
from tests.slow.generated.values import REALS, TEXTS, WHOLES, as_bytes, changed

_WORD = re.compile(rb"[\w.+-]+")


def damaged(random, content):
    if not content:
        return as_bytes(random.choice(TEXTS))
    if content.startswith(b"PK") and random.random() < 0.85:
        with suppress(Exception):  # it may be damaged already
            return _with_damaged_member(random, content)
    if content.startswith(b"\x93NUMPY") and random.random() < 0.85:
        return _with_changed_array(random, content)
    if content.startswith(b"{") and random.random() < 0.85:
        with suppress(ValueError, RecursionError):
            return as_bytes(changed(random, json.loads(content)))
    is_text = b"\0" not in content[:200]
    return (_as_text if is_text and random.random() < 0.8 else _as_bytes)(random, content)


def _with_damaged_member(random, content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    weights = [len(member) ** 0.7 + 1 for member in members.values()]
    (name,) = random.choices(list(members), weights)
    member = members.pop(name)
    return zipped(members | ({name: damaged(random, member)} if random.random() < 0.95 else {}))


def _with_changed_array(random, content):
    array, file = np.load(io.BytesIO(content)), io.BytesIO()
    if array.size and random.random() < 0.6:
        cell = random.choice(REALS if array.dtype.kind == "f" else WHOLES[:10])
        array.flat[random.choice([slice(None), random.randrange(array.size)])] = np.array(cell)
    else:
        retyped = np.zeros_like(array, random.choice(["f2", "i1", "u8", "?", "U2", "c8", ">f8"]))
        array = random.choice([array.T, array.ravel()[:1], array[None], array[1:], retyped])
    np.save(file, array)
    return file.getvalue()


def _as_text(random, content):
    lines = content.splitlines(keepends=True)
    at, words = random.randrange(len(lines)), list(_WORD.finditer(content))
    if words and random.random() < 0.6:
        word = random.choice(words[: random.choice([8, len(words)])])
        new = as_bytes(random.choice(random.choice([TEXTS, TEXTS, WHOLES, REALS])))
        if random.random() < 0.2:
            return content.replace(word[0], new[:300])
        return content[: word.start()] + new + content[word.end() :]
    if random.random() < 0.3:
        encoding = random.choice(["utf-16", "utf-16-be", "utf-32", "cp932", "cp1252", "utf-8-sig"])
        return content.decode(errors="replace").encode(encoding, "replace")
    before, after = lines[:at], lines[at:]
    return b"".join(
        random.choice(
            [before, after, before + after[1:], before + after[:1] + after, after + before]
        )
    )


def _as_bytes(random, content):
    at = random.randrange(len(content))
    noise = random.choice([random.randbytes(1), random.randbytes(4), b"\xff" * 4, bytes(4)])
    way = random.randrange(8)
    if way == 0:
        return gzip.compress(content, mtime=0)
    if way == 1:
        return zipped({"table": content})
    if way < 5:
        return [content[:at], content[at:], content[:at] + noise + content[at:]][way - 2]
    return content[:at] + noise + content[at + len(noise) :]
