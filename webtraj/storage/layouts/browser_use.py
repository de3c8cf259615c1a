"""browser-use's `AgentHistoryList`. It stores no task, nor the size at which the model saw the page."""

import re
from typing import Any

from webtraj.records.jsontext import Json
from webtraj.storage.layouts.base import Layout, Place, Turn, action, rows_of, step

_REQUEST = re.compile(r"<user_request>(.*?)</user_request>", re.DOTALL)


def convert(run: Json, place: Place) -> list[Json]:
    history, turns, task = run.pop("history"), [], None
    for entry in history:
        output, state, results = entry.get("model_output") or {}, entry.get("state") or {}, _listed(entry.get("result"))
        output |= output.pop("current_state", None) or {}
        thought = "\n\n".join(filter(None, [output.pop("thinking", None), output.pop("next_goal", None)]))
        calls = [
            (name, it) for call in _listed(output.pop("action", None)) for name, it in call.items() if it is not None
        ]
        calls = [(name, it if isinstance(it, dict) else {"value": it}) for name, it in calls]
        message = step(thought, "" if calls else action(""), calls, output | {"url": state.get("url")})
        said = [str(result[key]) for result in results for key in ("extracted_content", "error") if result.get(key)]
        turns.append(Turn(message, _screenshot(state, place), "\n".join(said)))
        task = task or _REQUEST.search(entry.get("state_message") or "")
    extra = run | {"result": _listed(history[-1].get("result"))}
    return rows_of(task[1].strip() if task else run.get("task") or place.name, turns, extra, LAYOUT.name, "unknown")


def _listed(value: Any) -> list[Json]:
    return value if isinstance(value, list) else [value] if value else []


def _screenshot(state: Json, place: Place) -> str | None:
    """The path is in the system's temporary folder, so a copy beside the history comes first."""
    if embedded := state.get("screenshot"):
        return f"data:image/png;base64,{embedded.rpartition(',')[2]}"
    if not (path := state.get("screenshot_path")):
        return None
    parts = path.replace("\\", "/").split("/")
    return place.reference(next(filter(place.has, ("/".join(parts[-count:]) for count in (3, 2, 1))), path))


def _recognises(record: Any) -> bool:
    history = record.get("history") if isinstance(record, dict) else None
    return isinstance(history, list) and any(isinstance(it, dict) and "model_output" in it for it in history[:1])


LAYOUT = Layout(name="browser-use", recognises=_recognises, convert=convert)
