"""Online-Mind2Web: `<task>/result.json`, where action n acts on `trajectory/<n>_full_screenshot.png`."""

import re
from itertools import zip_longest

from webtraj.records.jsontext import Json
from webtraj.storage.layouts.base import Layout, Place, Turn, action, answer, has_keys, rows_of, step

_ON_ELEMENT = re.compile(r"(?P<element>.*)->\s*(?P<verb>[A-Z_]{2,})\b:?(?P<text>.*)", re.DOTALL)
_SENTENCE = re.compile(r"(?P<verb>[A-Z][A-Za-z]+)(?: (?P<text>.*)|$)", re.DOTALL)  # some submissions write these
_POINT = re.compile(r"\((\d{1,5}), ?(\d{1,5})\)")


def convert(result: Json, place: Place) -> list[Json]:
    pairs = list(zip_longest(result.pop("action_history"), result.pop("thoughts", None) or []))
    names = [f"trajectory/{number}_full_screenshot.png" for number in range(len(pairs) + 1)]
    turns = [
        Turn(_step(text, thought), place.reference(name)) for (text, thought), name in zip(pairs, names, strict=False)
    ]
    if final := result.get("final_result_response"):
        turns.append(Turn(step(None, answer(final)), place.reference(names[-1]) if place.has(names[-1]) else None))
    return rows_of(result.pop("task"), turns, result, LAYOUT.name, "unknown")


def _step(text: str | None, thought: str | None) -> Json:
    if (found := _ON_ELEMENT.match(text or "") or _SENTENCE.match(text or "")) is None:
        return step(thought, action(text or ""))
    arguments: Json = {key: value.strip() for key, value in found.groupdict("").items() if value.strip()}
    verb = arguments.pop("verb").lower()
    if verb in ("click", "hover", "drag") and (points := _POINT.findall(arguments.get("text", ""))):
        arguments = dict(zip(("x", "y", "x2", "y2"), (int(it) for point in points for it in point), strict=False))
    return step(thought, calls=[(verb, arguments)])


LAYOUT = Layout(
    name="online-mind2web", file_name="result.json", recognises=has_keys("task", "action_history"), convert=convert
)
