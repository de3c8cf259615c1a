"""A run of this dataset's own harness: `<task>/result.json`, `meta.json` and `trajectory/*.png`.

As in the published files, each stretch on one side is a row, whose first message holds the steps before it.
"""

import re
from itertools import groupby
from typing import Any

import msgspec

from webtraj.records.dialects.harness import SIDE_HEADING
from webtraj.records.jsontext import Json
from webtraj.records.model import Scale
from webtraj.records.points import written_points
from webtraj.storage.layouts.base import Layout, Place, Turn, answer, has_keys, image, messages_of, row, user

_SIDES = {"S": "SEARCH-BASED (S)", "O": "OPERATION-BASED (O)"}
# The harness goes by the model's name too. Any other model may have been told a scale, which is not recorded.
_SCALES: dict[str, Scale] = {"qwen|hywe": "1000", "claude|sonnet|opus|haiku|gpt-?4[ov]": "pixels"}
_THOUGHTS = (
    "think",
    "cot",
    "task_analysis",
    "cumulative_progress",
    "this_turn",
    "next_action_rationale",
    "answer_plan",
)
_THINK = re.compile(r"<think>(.*?)</think>", re.DOTALL)


def convert(result: Json, place: Place) -> list[Json]:
    records, task = result.pop("records"), str(result.pop("question"))
    extra = {"model": place.json("meta.json").get("model"), **result}
    scale, rows, history, played = _scale(str(extra["model"]).lower(), records), list[Json](), list[Any](), 0
    stretches = [(side, list(own)) for side, own in groupby(_with_sides(records), lambda record: record["side"])]
    for side, own in stretches or [("S", [])]:
        turns = [_turn(record, place) for record in own]
        earlier = [f"\n## Earlier history — {played} steps before this context rebuild", *history] if played else []
        before = turns[0].before if turns else None
        page = "\n## The browser page as you took over this path" if before else "\n## No page is open yet"
        heading = f"{SIDE_HEADING}{_SIDES[side]} path"
        messages = messages_of(user(f"## Task\n{task}", *earlier, heading, page * (side == "O"), image(before)), turns)
        if len(rows) + 1 < len(stretches) and messages[-1]["role"] == "user":
            messages.pop()  # the next row's history holds it
        system = [{"role": "system", "content": it["system_prompt"]} for it in own[:1] if it.get("system_prompt")]
        rows.append(row([*system, *messages], extra | {"side": side}, "harness", scale, len(rows)))
        for number, turn in enumerate(turns if len(rows) < len(stretches) else [], played + 1):
            history += [f"\n[step {number} · {side}] {turn.message['content']}"]
            history += [f"\n<tool_response>\n{turn.observation}\n</tool_response>"]
            history += [f"  screenshot after earlier step {number}:", image(turn.after)] if turn.after else []
        played += len(turns)
    return rows


def _with_sides(records: list[Json]) -> list[Json]:
    """A reply that the harness could not parse has no side, nor has any in its modes without a switch."""
    side = "O" if any(record.get("img_path") for record in records) else "S"
    for record in records:
        record["side"] = side = record.get("active_mode_before") or side
        side = record.get("active_mode_after") or side
    return records


def _turn(record: Json, place: Place) -> Turn:
    raw, report = record.get("raw_response") or "", record.get("report_parsed") or {}
    thoughts = [str(report[key]) for key in _THOUGHTS if report.get(key)] or _THINK.findall(raw)[:1]
    think = "<think>\n{}\n</think>\n".format("\n\n".join(thoughts).strip()) if thoughts else ""
    if call := record.get("tool_call"):
        content = (
            f"{think}<tool_call>\n{msgspec.json.format(msgspec.json.encode(call), indent=0).decode()}\n</tool_call>"
        )
    else:
        content = think + answer(record["answer"]) if record.get("answer") is not None else raw
    turn = Turn({"role": "assistant", "content": content}, observation=record.get("observation") or "")
    if record["side"] == "O":
        turn.before = _screenshot(record.get("img_path"), place)
        turn.after = _screenshot(record.get("post_shot_path"), place)
    return turn


def _screenshot(path: str | None, place: Place) -> str | None:
    """The paths are absolute, and those of the machine on which it ran."""
    _, folder, name = (path or "").replace("\\", "/").rpartition("trajectory/")
    return place.reference(folder + name) if path else None


def _scale(model: str, records: list[Json]) -> Scale:
    if "kimi" in model:  # the harness goes by its values
        calls = [record["tool_call"].get("arguments") or {} for record in records if record.get("tool_call")]
        return "1000" if any(max(point) > 1 for it in calls for point in written_points(it)) else "fraction"
    return next((scale for names, scale in _SCALES.items() if re.search(names, model)), "unknown")


LAYOUT = Layout(name="harness", file_name="result.json", recognises=has_keys("question", "records"), convert=convert)
