"""Names for tasks, rows and steps that do not depend on where they are stored.

Verdicts, stars and models' answers are stored under these keys, so their values must never change.
"""

import hashlib
import re
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from webtraj.records.model import Row

_NAMED_PLACE = re.compile(r"[^#]+\.(?:tar|parquet)#[^#]+#([^#/]+)")


def task_key(task: str) -> str:
    return hashlib.sha256(" ".join(task.split()).encode()).hexdigest()[:16]


def content_key(row: Row) -> str:
    """The same for a row after a move, a reordering, a change of JSON spacing or a corrected mask.

    It starts with the task's key, so that finding its row again needs to parse only that task's rows.
    """
    messages = [
        [message.role, [part.text for part in message.content], msgspec.json.decode(message.extra)]
        for message in row.messages
    ]
    return key_of(row.task_key, messages, list(map(own_name, row.images)))


def key_of(task: str, messages: list[list[Any]], images: list[str]) -> str:
    return f"{task}-{hashlib.sha256(msgspec.json.encode([messages, images], order='sorted')).hexdigest()[:32]}"


def task_key_in(content_key: str) -> str:
    return content_key.partition("-")[0]


def step_digests(row: Row) -> list[str]:
    """Of each step's message, without its flag, and the screenshot that it acts on."""
    digests = []
    for step in row.steps:
        message, image = row.messages[step.message], None if step.image is None else own_name(row.images[step.image])
        content = msgspec.json.encode([message.text, msgspec.json.decode(message.extra), image], order="sorted")
        digests.append(hashlib.sha256(content).hexdigest()[:12])
    return digests


def named_place(place: str, name: object) -> str:
    """A reference to a screenshot in an export's shard, which keeps the name that it had in the source."""
    return f"{place}#{quote(name, '')}" if name and isinstance(name, str) else place


def own_name(reference: str) -> str:
    """The inverse of `named_place`. Any other reference is its own name."""
    return unquote(found[1]) if "#" in reference and (found := _NAMED_PLACE.fullmatch(reference)) else reference
