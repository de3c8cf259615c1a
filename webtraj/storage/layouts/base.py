"""What a layout says about itself, and the pieces from which it builds rows of our own form."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from webtraj.errors import DataError
from webtraj.limits import MAX_LINE_BYTES, MAX_RECORDING_BYTES
from webtraj.parallel import batch_by_size
from webtraj.records.jsontext import Json, from_json
from webtraj.records.model import Scale
from webtraj.records.rows import STATED
from webtraj.storage.blobs.base import Blob, Folder
from webtraj.storage.tarheaders import member_name


class Place(Struct):
    """The folder in which a recording lies."""

    folder: Folder
    path: str  # from the dataset's root
    files: list[str]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or self.folder.name

    def reference(self, path: str) -> str:
        """How a row names the file that the recording names by `path`."""
        is_elsewhere = path.startswith("data:") or "://" in path or path[1:3] in (":\\", ":/")
        return path if is_elsewhere else member_name(path if path[:1] == "/" else f"./{self.path}/{path}")

    def has(self, path: str) -> bool:
        return self.folder.blob(self.reference(path)) is not None

    def text(self, name: str) -> str | None:
        blob = self.folder.blob(self.reference(name)) if name in self.files else None
        return read_whole(blob).decode("utf-8-sig").strip() if blob else None

    def json(self, name: str) -> Json:
        return dict(from_json(self.text(name) or "{}"))


class Layout(Struct, frozen=True, kw_only=True):
    name: str  # also that of the config which its tasks make up
    file_name: str | None = None  # of the file that makes a folder one task's; otherwise any record may be one
    recognises: Callable[[Any], bool]
    convert: Callable[[Any, Place], list[Json]]  # one task to its rows; it may consume the record


class Turn(Struct):
    """One step of a recording. The screenshots are references."""

    message: Json
    before: str | None = None
    observation: str = ""
    after: str | None = None


def has_keys(*keys: str) -> Callable[[Any], bool]:
    return lambda record: isinstance(record, dict) and all(key in record for key in keys)


def read_whole(blob: Blob) -> bytes:
    if blob.size > MAX_RECORDING_BYTES:
        raise DataError(f"{blob.label} is larger than the limit of {MAX_RECORDING_BYTES >> 20} MB for a recording")
    return blob.read(0, blob.size)


def step(reasoning: Any, content: str = "", calls: Iterable[tuple[str, Any]] = (), recorded: Any = None) -> Json:
    """A step's message. `recorded` holds what else the recording says of it."""
    listed = [{"type": "function", "function": {"name": name, "arguments": it}} for name, it in calls]
    others = {"reasoning_content": reasoning and str(reasoning), "tool_calls": listed, "recorded": recorded}
    return {"role": "assistant", "content": content, **{key: value for key, value in others.items() if value}}


def action(code: Any) -> str:
    """The content of a step whose action is Python code. If that cannot be read, the step is unparsed."""
    return f"<action>\n{code}\n</action>"


def answer(text: Any) -> str:
    return f"<answer>\n{text}\n</answer>"


def user(*parts: str | Json | None, role: str = "user") -> Json:
    """Each part is a text, or what `image` gives."""
    return {"role": role, "content": [{"type": "text", "text": it} if type(it) is str else it for it in parts if it]}


def image(reference: str | None) -> Json | None:
    return {"type": "image_url", "image_url": {"url": reference}} if reference else None


def messages_of(opening: Json, turns: list[Turn]) -> list[Json]:
    """After each step comes its observation, the screenshot after it, and the one that the next step acts on."""
    messages = [opening]
    for turn, following in zip_longest(turns, turns[1:]):
        text = turn.observation and f"<tool_response>\n{turn.observation}\n</tool_response>"
        shown = following.before if following and following.before != turn.after else None
        observation = user(text, image(turn.after), image(shown))
        messages += [turn.message, observation] if following or observation["content"] else [turn.message]
    return messages


def row(messages: list[Json], extra: Json, dialect: str, coordinates: Scale, segment: int = 0) -> Json:
    stated = {"dialect": dialect, "coordinates": coordinates}
    others = {key: value for key, value in extra.items() if key not in ("image", "images", "system", "conversations")}
    renamed = {f"recorded_{key}": value for key, value in extra.items() if key not in others or key == "messages"}
    return {STATED: stated, **others, **renamed, "segment": segment, "messages": messages}


def rows_of(task: Any, turns: list[Turn], extra: Json, dialect: str, coordinates: Scale) -> list[Json]:
    """One row, or several where embedded screenshots would bring it near the limit."""
    batches = batch_by_size(turns, MAX_LINE_BYTES // 4, lambda turn: len(turn.before or "")) or [[]]
    return [
        row(
            messages_of(user(str(task or ""), image(it[0].before if it else None)), it),
            extra | {"side": "O"},
            dialect,
            coordinates,
            at,
        )
        for at, it in enumerate(batches)
    ]
