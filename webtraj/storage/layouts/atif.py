"""ATIF, Harbor's interchange format: one object with `schema_version` and `steps`."""

from typing import Any

from webtraj.records.jsontext import Json
from webtraj.records.model import Scale
from webtraj.storage.layouts.base import Layout, Place, has_keys, image, row, step, user

_HARBOR_TOOL = "computer_action"  # of Harbor's own agent, in pixels, with the action as its `type`


def convert(trajectory: Json, place: Place) -> list[Json]:
    messages, tools = [], set()
    for entry in trajectory.pop("steps"):
        source, parts = entry.pop("source").strip().lower(), _parts(entry.pop("message", None), place)
        results = (entry.pop("observation", None) or {}).get("results") or []
        if source == "agent":
            calls = entry.pop("tool_calls", None) or []
            tools |= {call["function_name"] for call in calls}
            message = step(entry.pop("reasoning_content", None), calls=map(_call, calls), recorded=entry)
            messages.append(message | {"content": user(*parts)["content"]})
        else:
            messages.append(user(*parts, role=source))
        if observed := [part for result in results for part in _parts(result.get("content"), place)]:
            messages.append(user(*observed, role="tool"))
    is_claudes = "computer" in tools and "claude" in str((trajectory.get("agent") or {}).get("model_name")).lower()
    scale: Scale = "pixels" if is_claudes or _HARBOR_TOOL in tools else "unknown"
    return [row(messages, trajectory, LAYOUT.name, scale)]


def _call(call: Json) -> tuple[str, Any]:
    name, arguments = call["function_name"], call.get("arguments") or {}
    if name == _HARBOR_TOOL:
        return arguments.pop("type"), {key: value for key, value in arguments.items() if value is not None}
    return name, arguments


def _parts(content: Any, place: Place) -> list[Any]:
    if not isinstance(content, list):
        return [content] if content else []
    return [image(place.reference(it["source"]["path"])) if it.get("type") == "image" else it for it in content]


def _recognises(record: Any) -> bool:
    return has_keys("schema_version", "steps")(record) and (
        "agent" in record or "ATIF" in str(record["schema_version"])
    )


LAYOUT = Layout(name="atif", recognises=_recognises, convert=convert)
