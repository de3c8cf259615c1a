"""The catalog against a plain `json.loads` loop, search against `grep`, filters, and matching questions."""

import json
import random
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import Result, Run, in_new_process, in_turns, scratch, timed
from webtraj.catalog.entries import entries_of
from webtraj.catalog.filters import Filter
from webtraj.catalog.results import find, find_first
from webtraj.catalog.search import steps_with_text
from webtraj.catalog.statistics import statistics_of
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.catalog.tasks import matching_tasks
from webtraj.catalog.texts import texts_of
from webtraj.checks.run import check
from webtraj.storage.source import open_source

PAGE = 50
QUESTIONS = 10_000
COORDINATES = ("x", "y", "from_x", "from_y", "to_x", "to_y")


def run(data: Path) -> Iterator[Result]:
    ours, theirs = in_turns(partial(in_new_process, _our_counts, data), partial(in_new_process, _plain_counts, data))
    yield Result("Catalog and statistics from nothing", "`json.loads` loop", ours, theirs, 2)
    with scratch():
        catalog = open_catalog(data)
        terms = _terms(catalog)
        first = in_new_process(_first_search, data, terms["a rare word"])
        yield Result("First search, which indexes", "`grep -ciF`", first, _grep(catalog, terms["a rare word"]), 0.5)
        _search(catalog, "builds the index", False)
        for kind, text in terms.items():
            page, count, grep = in_turns(
                partial(_search, catalog, text, True),
                partial(_search, catalog, text, False),
                partial(_grep, catalog, text),
            )
            yield Result(f"Search for {kind}: first page", "`grep -ciF`", page, grep, 2)
            yield Result(f"Search for {kind}: full count", "`grep -ciF`", count, grep, 0.5)
        for where in ("max_masked_share=0.1", "ends_with!=answer", "extra.side=O", "starred=true"):
            ours, theirs = in_turns(partial(_filter, catalog, where), partial(_filter, catalog, "has_switch=true"))
            yield Result(f"Filter by `{where}`: first page", "`has_switch=true`", ours, theirs, 0.5)
    ours, theirs = in_turns(partial(in_new_process, _match_questions, data), partial(in_new_process, _check, data))
    yield Result(f"{QUESTIONS:,} questions against all tasks", "`check`", ours, theirs, 1)


def _our_counts(data: Path) -> Callable[[], object]:
    return lambda: statistics_of(open_catalog(data))


def _plain_counts(data: Path) -> Callable[[], object]:
    paths = [file.blob.download() for file in open_source(data).files]
    return lambda: [_count_file(path) for path in paths]


def _count_file(path: Path) -> object:
    counts, actions, images, coordinates = Counter(), Counter(), set(), []
    with path.open("rb", buffering=1 << 20) as lines:
        for line in lines:
            messages = json.loads(line)["messages"]
            counts["rows"] += 1
            counts["episodes"] += "## Earlier history" not in str(messages[1]["content"])
            for message in messages:
                content = message["content"]
                if isinstance(content, list):
                    named = [part["image_url"]["url"] for part in content if part["type"] == "image_url"]
                    counts["image_refs"] += len(named)
                    images.update(named)
                elif message["role"] == "assistant":
                    counts["steps"] += 1
                    counts["masked"] += message.get("loss") == 0
                    name, arguments = _call(content)
                    actions[name] += 1
                    coordinates += [arguments[key] for key in COORDINATES if key in arguments]
    return counts, actions, len(images), len(coordinates)


def _call(content: str) -> tuple[str | None, dict[str, Any]]:
    _, tag, body = content.rpartition("<tool_call>")
    try:
        call = json.loads(body.partition("</tool_call>")[0]) if tag else {"name": "answer"}
        return call["name"], call.get("arguments", {})
    except (ValueError, KeyError):
        return None, {}


def _terms(catalog: Catalog) -> dict[str, str]:
    """Taken from the data, since both contestants' speeds depend on how often a text occurs and on its script."""
    rows = (catalog.source.row(row.id) for row in catalog.rows[:20])
    text = " ".join(step.observation for row in rows for step in texts_of(row))
    words = [word for word, _ in Counter(re.findall(r"[a-z]{3,}", text)).most_common()]
    chinese = [word for word, _ in Counter(re.findall(r"[\u4e00-\u9fff]{2,}", text)).most_common(1)]
    return {
        "a common word": words[0].upper(),
        "a rare word": words[-1].upper(),
        "a phrase of common words": " ".join(words[:3]),
        "an absent phrase": "Nowhere in this text",
        **({"a common Chinese word": chinese[0]} if chinese else {}),
        "an absent Korean word": "없는낱말",
    }


def _first_search(data: Path, text: str) -> Callable[[], object]:
    catalog = open_catalog(data)
    return lambda: find(catalog, Filter(text=text))


def _search(catalog: Catalog, text: str, first_page: bool) -> Run:
    def work() -> object:
        first = first_page and find_first(catalog, PAGE, Filter(text=text))
        result = first or find(catalog, Filter(text=text))
        return entries_of(result, 0, PAGE, text) if first_page else len(result)

    steps_with_text.cache_clear()
    return timed(work)


def _filter(catalog: Catalog, where: str) -> Run:
    return timed(lambda: entries_of(find(catalog, Filter.parse([where]), "episodes"), 0, PAGE))


def _match_questions(data: Path) -> Callable[[], object]:
    """The questions are made of the tasks' own words, which gives the index the most to do."""
    catalog, rng = open_catalog(data), random.Random(0)
    words = " ".join(catalog.tasks).split()
    questions = [" ".join(rng.choices(words, k=rng.randrange(8, 40))) for _ in range(QUESTIONS)]
    return lambda: matching_tasks(catalog, questions)


def _check(data: Path) -> Callable[[], object]:
    return lambda: check(data)


def _grep(catalog: Catalog, text: str) -> Run:
    command = ["grep", "-ciF", "--", text, *(file.blob.download() for file in catalog.source.files)]
    return timed(lambda: subprocess.run(command, capture_output=True, check=False))
