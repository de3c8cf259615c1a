"""The README.md of an export that is a dataset: where it comes from, what was chosen, and what was corrected."""

import re
import textwrap
from pathlib import Path
from typing import Any

import yaml

from webtraj.catalog.filters import as_filter
from webtraj.records.jsontext import to_json
from webtraj.review.apply import CHANGES
from webtraj.storage.discovery import ALL
from webtraj.storage.source import Source
from webtraj.terminal import printable
from webtraj.training.plan import SamplePlan
from webtraj.training.shape import Shape

_CARD = """---
{metadata}---

# Web-agent trajectories

Exported by webtraj. `export.json` has the details. This export grants no rights of its own: check the source's
terms before you publish it.

## Source

{source}

## Selection

{selection}

{counts}

## Corrections

{corrections}

## Layout

{layout}

A step whose `loss` is 0 is context and must not be trained on. TRL's own collators ignore that flag.
Split by task and never by row, because the rows of an episode quote each other.
"""
COLUMNS = """| Column | Content |
|---|---|
| `id`, `source`, `source_steps` | The source row, its config, and each step's number in that row |
| `task`, `task_key`, `side` | The task; a key that its rows share; `S` for search or `O` for browser operation |
| `first_step` | How many steps of the episode came before |
| `messages` | `role`, `content` parts, `loss` and `extra`. An `image` part stands for the next of `images`. |
| `images` | The screenshots |
| `steps` | Each reply's `message`, `action`, `arguments`, `loss`, `is_switch`, `image` and `points` (0 to 1000) |
| `dialect`, `coordinates` | How the calls are spelled, and the scale of the points in their `arguments` |
| `num_steps`, `num_masked`, `num_switches`, `extra` | Counts, and the source row's other keys as JSON |"""
_MAX_LISTED = 10


def write_card(folder: Path, plan: SamplePlan, layout: str, **metadata: Any) -> None:
    """`layout` is Markdown. `metadata` is for the Hub."""
    source = plan.reader.source
    metadata = {"task_categories": ["image-text-to-text"], "tags": ["web-agent"], **metadata}
    named = [source.root if source.root.startswith("hf://") else source.name, f"Configs: {', '.join(source.configs)}"]
    if any(file.numbers for file in source.files):
        named.append("Read through a Dataset or an earlier export, where rows may have been chosen or edited")
    corrections = filter(None, [_earlier_corrections(source), str(plan.report.verdicts)])
    text = _CARD.format(
        metadata=yaml.safe_dump(metadata, sort_keys=False),
        source=_verbatim([*named, f"Fingerprint: {source.fingerprint}"]),
        selection=_verbatim(_options(plan.shape) or ["Every row, with no option"]),
        counts=_verbatim(plan.report.counts_text().split("\n")),
        corrections="\n\n".join(corrections) or "This export corrected no flag.",
        layout=layout,
    )
    (folder / "README.md").write_bytes(text.encode())


def config_names(configs: list[str]) -> dict[str, str]:
    """`datasets` refuses some characters in a config's name, and takes others in a path for a pattern."""
    names: dict[str, str] = {}
    for config in configs:
        name = re.sub(r"[^\w-]", "_", config).lstrip("_") or "rows"
        while name.lower() in (ALL, *map(str.lower, names.values())):
            name += "_"
        names[config] = name
    return names


def _verbatim(lines: list[str]) -> str:
    """An indented code block, which no text from the data can close."""
    return textwrap.indent("\n".join(map(printable, lines)), "    ")


def _options(shape: Shape) -> list[str]:
    """Those that differ from their defaults."""
    lines, defaults = [], Shape().options()
    for name, value in shape.options().items():
        if value == defaults[name]:
            continue
        if name == "where":
            value = as_filter(value).to_query()
        elif name in ("keep", "drop"):
            value = ", ".join(value) if 0 < len(value) <= _MAX_LISTED else f"{len(value):,} rows"
        lines.append(f"{name}: {value if isinstance(value, str) else to_json(value)}")
    return lines


def _earlier_corrections(source: Source) -> str | None:
    if (changes := source.folder.blob(CHANGES)) is None:
        return None
    return f"The source is a corrected copy. Flags changed in it: {len(changes.read(0, changes.size).splitlines()):,}."
