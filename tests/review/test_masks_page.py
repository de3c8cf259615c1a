"""Runs the examples of docs/masks.md."""

import re
import shlex
from pathlib import Path

from webtraj.checks.findings import CHECKS
from webtraj.review.exchange import import_verdicts

PAGE = (Path(__file__).parents[2] / "docs/masks.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)


def test_the_examples_run(catalog, cli, tmp_path, capsys):
    (tmp_path / "plain.jsonl").write_text(*blocks("json"))
    assert import_verdicts(catalog, tmp_path / "plain.jsonl").new == 1
    for line in "".join(blocks("sh")).splitlines():
        assert cli(*(catalog.source.root if it == "DATA" else it for it in shlex.split(line)[1:]), cwd=tmp_path).stdout
    exec(*blocks("python"), {"DATA": catalog.source.root})
    assert capsys.readouterr().out.startswith("0 None ")


def test_every_check_is_listed_with_its_level():
    listed = re.findall(r"(?m)^\| `(\w+)` \| (error|warning|note) \|", PAGE)
    assert listed == [(name, check.level) for name, check in CHECKS.items()]
