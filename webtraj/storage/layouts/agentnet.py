"""AgentNet: JSONL with a task on each line, beside `images/`. Its actions are pyautogui's, in fractions."""

from webtraj.records.jsontext import Json
from webtraj.storage.layouts.base import Layout, Place, Turn, action, has_keys, rows_of, step


def convert(task: Json, place: Place) -> list[Json]:
    turns = []
    for entry in task.pop("traj"):
        value = entry["value"]
        message = step(value.pop("thought", None), action(value.pop("code")), recorded=value)
        turns.append(Turn(message, screenshot(entry.get("image"), place)))
    return rows_of(task.pop("instruction"), turns, task, "python", "fraction")


def screenshot(name: str | None, place: Place) -> str | None:
    return name and place.reference(name if "/" in name or name in place.files else f"images/{name}")


LAYOUT = Layout(name="agentnet", recognises=has_keys("instruction", "traj"), convert=convert)
