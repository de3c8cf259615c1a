"""Small pieces from which tests write rows, screenshots and tars."""

import io
import json
import tarfile

from PIL import Image, PngImagePlugin

from webtraj.records.rows import parse_row

SIDE_NAMES = {"S": "SEARCH-BASED (S)", "O": "OPERATION-BASED (O)"}
_POINT = {"x": "integer", "y": "integer"}
TOOLS = {
    "S": {"search": {"query": "array"}, "visit": {"url": "string", "goal": "string"}, "switch": {}},
    "O": {
        "click": _POINT,
        "hover": _POINT,
        "drag": dict.fromkeys(["from_x", "from_y", "to_x", "to_y"], "integer"),
        "type": {"text": "string"},
        "scroll": {"direction": "string"},
        "press_key": {"keys": "array"},
        "goto": {"url": "string"},
        "switch": {},
    },
}


def text(value):
    return {"type": "text", "text": value}


def image(reference):
    return {"type": "image_url", "image_url": {"url": reference}}


def system(side="O", date="2026-05-04"):
    schemas = [
        {
            "name": name,
            "description": f"The {name} tool.",
            "parameters": {
                "type": "object",
                "properties": {key: {"type": kind} for key, kind in arguments.items()},
                "required": list(arguments),
            },
        }
        for name, arguments in TOOLS[side].items()
    ]
    prompt = f'Work on side {side}. Write <think>why</think><tool_call>{{"name": …}}</tool_call>.\nToday is: {date}'
    return {"role": "system", "content": f"{prompt}\n\n# Tool Schemas\n{json.dumps(schemas, indent=2)}"}


def opening(task="Find the price.", side="O", screenshot=None, first_step=0, history=()):
    parts = [text(f"## Task\n{task}")]
    if first_step:
        parts += [text(f"\n## Earlier history — {first_step} steps before this context rebuild"), *history]
    parts.append(text(f"\n## You are now on the {SIDE_NAMES[side]} path"))
    if screenshot:
        parts += [text("\n## The browser page as you took over this path"), image(screenshot)]
    elif side == "O":
        parts.append(text("\n## No page is open yet"))
    return user(parts)


def user(parts):
    """Like the published rows: a plain string unless there is an image."""
    has_image = any(part["type"] != "text" for part in parts)
    return {"role": "user", "content": parts if has_image else "".join(part["text"] for part in parts)}


def call(name, loss=1, think="Next step.", **arguments):
    body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return {"role": "assistant", "content": f"<think>{think}</think>\n<tool_call>{body}</tool_call>", "loss": loss}


def answer(value="Done.", loss=1, think="That is all."):
    return {"role": "assistant", "content": f"<think>{think}</think>\n<answer>{value}</answer>", "loss": loss}


def response(value="ok", screenshot=None):
    return user([text(f"<tool_response>\n{value}\n</tool_response>"), *([image(screenshot)] if screenshot else [])])


def search_row(*steps, task="Find the price.", first_step=0, **extra):
    """An S-side row with an observation between each two steps."""
    messages = [system("S"), opening(task, "S", first_step=first_step)]
    for step in steps:
        messages += [step, response()]
    return {"messages": messages[:-1], **extra}


def operation_row(*steps, task="Find the price.", folder="images/a", first_step=0, **extra):
    """An O-side row whose step N acts on `<folder>/N.png`."""
    messages = [system("O"), opening(task, "O", f"{folder}/0.png", first_step)]
    for number, step in enumerate(steps, 1):
        messages += [step, response(screenshot=f"{folder}/{number}.png")]
    return {"messages": messages[:-1], **extra}


def parsed(row, config="rows", number=0):
    return parse_row(json.dumps(row).encode(), config, number)


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def png(name="", size=(64, 36), colour="white"):
    """Says its own name in `image.info["member"]`, so that a wrong pairing shows."""
    info, buffer = PngImagePlugin.PngInfo(), io.BytesIO()
    info.add_text("member", name)
    Image.new("RGB", size, colour).save(buffer, "PNG", pnginfo=info)
    return buffer.getvalue()


def write_tar(path, members, mode="w", dialect=tarfile.GNU_FORMAT):
    """`members` maps names to bytes, or is an iterable of such pairs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, format=dialect) as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            header = tarfile.TarInfo(name)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))
    return path
