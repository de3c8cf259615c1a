"""The one parser: a line of JSON in, a row out."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from webtraj.errors import DataError, RecordingError
from webtraj.records.calls import Reply
from webtraj.records.dialects import CHAT, DIALECTS, MARKS, harness
from webtraj.records.dialects.base import Dialect, Opening
from webtraj.records.jsontext import Json, from_json, read_json, to_json
from webtraj.records.keys import task_key
from webtraj.records.messages import STEP_ROLES, messages_key, opening_message, read_messages, read_published, respell
from webtraj.records.model import NO_KEYS, REASONING, SWITCH, Message, Row, Scale, Side, Step, row_id
from webtraj.records.points import NEEDS_SIZE, SCALES, Pair, Size, placed, written_points
from webtraj.records.prompts import SCHEMAS_HEADING
from webtraj.records.replies import reply_of

# Under this key a row may state its `dialect`, `coordinates` and `first_step`, as the rows that we write do.
STATED = "webtraj"
SizeOf = Callable[[str], Size | None]  # of a screenshot, or None if it cannot be read


def parse_row(
    line: bytes, config: str, number: int, coordinates: Scale | None = None, size_of: SizeOf = lambda _: None
) -> Row:
    """`coordinates` is the scale of a row that does not show its own.

    Raises DataError with the cause alone: the caller knows the file and the line.
    """
    record, written = decode_record(line)
    stated = record.pop(STATED) if isinstance(record.get(STATED), dict) else {}
    if "error" in stated:  # it stands for a recording that could not be converted
        raise RecordingError(str(stated["error"]))
    published = read_published(written) if record.keys().isdisjoint(("images", "image", "system")) else None
    spelling = None if published else respell(written)
    has_flags = bool(published) or all("loss" in it for it in written if str(it.get("role")).lower() in STEP_ROLES)
    messages, images = published or read_messages(written, record)
    dialect, opening = _read_opening(messages)
    side: Side = opening.side or (record["side"] if record.get("side") in ("S", "O") else "O" if images else "S")
    steps, replies = _read_steps(messages, opening, side == "O" and bool(images), dialect is harness.DIALECT)

    if isinstance(stated.get("dialect"), str):
        dialect = DIALECTS.get(stated["dialect"]) or Dialect(name=stated["dialect"])
    dialect = dialect or spelling or _dialect_of(replies, messages)
    scale = None
    pointing = _written_points(replies, side)
    if points := [point for _, _, own in pointing for point in own]:
        dialect, scale = _scale_of(points, dialect, stated.get("coordinates"), coordinates, has_flags)
        for step, own in [(steps[number], own) for number, call, own in pointing if call == 0]:
            size = size_of(images[step.image]) if scale in NEEDS_SIZE and step.image is not None else None
            step.points = placed(own, scale, size)
        _follow_pointer(steps)
    first_step = stated.get("first_step")
    return Row(
        id=row_id(config, number),
        source=config,
        task=opening.task,
        side=side,
        task_key=task_key(opening.task),
        first_step=first_step if type(first_step) is int and 0 <= first_step < 2**31 else opening.first_step,
        messages=messages,
        images=images,
        steps=steps,
        num_steps=len(steps),
        num_masked=sum([not step.loss for step in steps]),
        num_switches=sum([step.is_switch for step in steps]),
        dialect=dialect.name,
        coordinates=scale,
        extra=to_json(record),
    )


def stated_keys(row: Row) -> Json:
    """What a rewritten copy of the row needs in order to be read as the row was."""
    return {STATED: {"dialect": row.dialect, "coordinates": row.coordinates or ""}}


def decode_record(line: bytes) -> tuple[Json, list[Any]]:
    """The row's other keys, and its messages as they are written."""
    record = read_json(line)
    if isinstance(record, list):
        return {}, record
    if (key := messages_key(record)) is None:
        raise DataError('it has no "messages" or "conversations" list (the key is in lower case)')
    return record, record.pop(key)


def _read_opening(messages: list[Message]) -> tuple[Dialect | None, Opening]:
    index = opening_message(messages)
    text = "" if index is None else messages[index].text
    for dialect in DIALECTS.values():
        if dialect.read_opening and (opening := dialect.read_opening(text)):
            return dialect, opening
    return None, Opening(text.strip())


def _read_steps(
    messages: list[Message], opening: Opening, has_screen: bool, tags_answers: bool
) -> tuple[list[Step], list[Reply]]:
    """The steps have no points yet."""
    steps: list[Step] = []
    replies = []
    seen = 0
    screen: int | None = None  # the last image of the latest message that is not itself a step
    for index, message in enumerate(messages):
        count = message.num_images if has_screen else 0
        seen += count
        if message.loss is None:
            screen = seen - 1 if count and (steps or not opening.blank_browser) else None
            continue
        replies.append(reply := reply_of(message))
        if reply.calls:
            call = reply.calls[0]
            steps.append(Step(index, call.action, call.arguments_json, message.loss, call.name == SWITCH, screen, []))
        else:
            action = _action_without_call(messages[index : index + 2], reply, tags_answers)
            steps.append(Step(index, action, NO_KEYS, message.loss, False, screen, []))
    return steps, replies


def _action_without_call(messages: list[Message], reply: Reply, tags_answers: bool) -> str | None:
    """`messages` are the step's own and the next. Bare text is an answer only where nothing speaks against that."""
    own, following = messages[0], messages[-1]
    if reply.answer is None or "<answer>" in own.text:
        return reply.action
    role = following.role.lower() if following is not own else None
    is_bare_call = role == "tool_call" or (role == "assistant" and not following.text and reply_of(following).calls)
    if is_bare_call or (role == "assistant" and not reply.answer):
        return REASONING
    is_cut_off = not reply.answer and (tags_answers or "unsupported_parts" in own.extra)
    was_run = role in ("tool", "tool_response") or (role == "user" and following.text.startswith("<tool_response>"))
    return None if is_cut_off or was_run else reply.action


def _dialect_of(replies: list[Reply], messages: list[Message]) -> Dialect:
    """For a row that neither its first user message nor its spelling gives away."""
    if messages and messages[0].role == "system" and SCHEMAS_HEADING in messages[0].text:
        return harness.DIALECT
    owners = [dialect for dialect in DIALECTS.values() if dialect.owns]
    owner = (it for reply in replies for call in reply.calls for it in owners if it.owns and it.owns(call))
    reader = (DIALECTS[reply.dialect] for reply in replies if reply.calls and reply.dialect)
    return next(owner, None) or next(reader, CHAT)


def _written_points(replies: list[Reply], side: Side) -> list[tuple[int, int, list[Pair]]]:
    """With the numbers of their step and their call.

    Away from a screen, `x` and `y` are a point only for a known action: they may be a calculator's.
    """
    return [
        (number, at, points)
        for number, reply in enumerate(replies)
        for at, call in enumerate(reply.calls)
        if (side == "O" or call.action in MARKS) and (points := written_points(call.arguments))
    ]


def _follow_pointer(steps: list[Step]) -> None:
    """A click that names no place lands where the step before it has moved the mouse."""
    for earlier, step in pairwise(steps):
        is_moved = not step.points and MARKS.get(earlier.action or "") == "hover"
        is_click = is_moved and MARKS.get(step.action or "", "").endswith("click")
        if is_click and from_json(step.arguments).keys() <= {"action", "button"}:
            step.points = earlier.points


def _scale_of(
    points: list[Pair], dialect: Dialect, stated: Any, given: Scale | None, has_flags: bool
) -> tuple[Dialect, Scale]:
    """What the data shows comes before what the user says, and that before what the data only suggests."""
    if isinstance(stated, str) and stated in SCALES:
        return dialect, stated
    values = [value for point in points for value in point]
    # The harness's own builder writes no flags, and keeps whatever scale its model used.
    may_differ = dialect is harness.DIALECT and not has_flags
    fixed = dialect.scale if stated is None else None
    if (may_differ or not fixed) and float in map(type, values) and all(0 <= value <= 1 for value in values):
        return dialect, "fraction"
    if scale := (given or fixed) if may_differ else (fixed or given):
        return dialect, scale
    if dialect is CHAT and stated is None and has_flags and any(type(x) is type(y) is int for x, y in points):
        return harness.DIALECT, "1000"  # all that the dataset's card says of its rows
    return dialect, "unknown"
