"""OSWorld: `<domain>/<task>/traj.jsonl`. A line names the screenshot taken after its action, which ran in pixels."""

from typing import Any

from webtraj.records.jsontext import Json, json_or_text
from webtraj.storage.layouts.base import Layout, Place, Turn, action, rows_of, step

_SIGNALS = ("DONE", "FAIL", "WAIT")


def convert(lines: list[Json], place: Place) -> list[Json]:
    first = next((name for name in place.files if name.startswith(("step_0_", "step_0.", "initial_state."))), None)
    shown, task, turns = first and place.reference(first), None, []
    extra: Json = {"task_id": place.name, "result": json_or_text(place.text("result.txt") or "null")}
    for line in lines:
        task = line.pop("instruction", task)
        after = place.reference(name) if (name := line.pop("screenshot_file", None)) else None
        if line.get("action") is not None or line.get("response"):
            turns.append(
                Turn(_step(line.pop("action", None) or "", line.pop("response", None), line), shown, after=after)
            )
        elif not after:  # such as an error that ended the run
            extra |= line
        shown = after if after or turns else shown
    task = place.text("query.txt") or task or place.json("config.json").get("instruction") or place.name
    return rows_of(task, turns, extra, "python", "pixels")


def _step(done: Any, response: Any, others: Json) -> Json:
    if isinstance(done, dict):  # a provider's own call, with the code that it became
        others["call"], done = done, done.get("command") or done.get("action") or done.get("action_type")
    if str(done).strip() in _SIGNALS:
        return step(response, calls=[(done.strip(), {})], recorded=others)
    return step(response, action(done), recorded=others)


def _recognises(lines: Any) -> bool:
    return isinstance(lines, list) and any(
        isinstance(line, dict) and ("screenshot_file" in line or "Error" in line) for line in lines
    )


LAYOUT = Layout(name="osworld", file_name="traj.jsonl", recognises=_recognises, convert=convert)
