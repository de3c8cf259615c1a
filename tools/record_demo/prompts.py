"""The demo's system prompts. They are our own, in the shape that the dataset's have."""

import json

_POINT = {"x": "integer", "y": "integer"}
_SWITCH = {"switch": ("Hand the task to the other side.", {})}
_TOOLS = {
    "S": {
        "search": ("Search the web.", {"query": "array"}),
        "visit": ("Read a page for a goal.", {"url": "string", "goal": "string"}),
        **_SWITCH,
    },
    "O": {
        "click": ("Click a point.", _POINT),
        "double_click": ("Click a point twice.", _POINT),
        "hover": ("Move the pointer to a point.", _POINT),
        "select_option": ("Choose from the list at a point.", {**_POINT, "value": "string"}),
        "drag": ("Drag between two points.", dict.fromkeys(["from_x", "from_y", "to_x", "to_y"], "integer")),
        "type": ("Type into the focused field.", {"text": "string"}),
        "press_key": ("Press keys together.", {"keys": "array"}),
        "scroll": ("Scroll the page.", {"direction": "string"}),
        "goto": ("Open a URL.", {"url": "string"}),
        **_SWITCH,
    },
}


def system_prompt(side: str) -> str:
    schemas = [
        {
            "name": name,
            "description": description,
            "parameters": {
                "type": "object",
                "properties": {key: {"type": kind} for key, kind in arguments.items()},
                "required": list(arguments),
            },
        }
        for name, (description, arguments) in _TOOLS[side].items()
    ]
    means = "by searching and reading" if side == "S" else "by operating a browser"
    return (
        f"You are the agent of webtraj's demo. Solve the task {means}. Think inside <think></think>, then make "
        "one call inside <tool_call></tool_call>, or finish inside <answer></answer>.\n"
        f"Today is: 2026-09-14\n\n# Tool Schemas\n{json.dumps(schemas, indent=2)}"
    )
