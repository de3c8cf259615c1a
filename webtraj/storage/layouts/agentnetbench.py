"""AgentNetBench: a JSON file for each task, beside `images/`. Its actions are pyautogui's, in fractions."""

from webtraj.records.jsontext import Json
from webtraj.storage.layouts.agentnet import screenshot
from webtraj.storage.layouts.base import Layout, Place, Turn, action, has_keys, rows_of, step


def convert(task: Json, place: Place) -> list[Json]:
    turns = []
    for entry in task.pop("steps"):
        thought, shown = (entry.get("inner_monologue") or {}).pop("thought", None), entry.pop("image", None)
        turns.append(Turn(step(thought, action(entry.pop("action")), recorded=entry), screenshot(shown, place)))
    return rows_of(task.pop("user_task_description"), turns, task, "python", "fraction")


LAYOUT = Layout(name="agentnetbench", recognises=has_keys("user_task_description", "steps"), convert=convert)
