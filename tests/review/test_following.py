"""Verdicts follow their steps through edits, and those that cannot are counted."""

import pytest

import webtraj
from tests.support.rows import answer, call, parsed, search_row, write_jsonl
from webtraj.catalog.tables import open_catalog
from webtraj.records.keys import step_digests
from webtraj.review.store import Verdict, VerdictStore


def row_of(queries, task="Find the price."):
    return search_row(*(call("search", query=[query]) for query in queries), task=task)


def mask(data, *steps):
    lines = [{"row": "rows/0", "step": step, "reviewer": "a", "should_train": False} for step in steps]
    webtraj.import_verdicts(data, write_jsonl(data.parent.parent / "verdicts.jsonl", lines))


def masked(data):
    return [(change.row, change.step) for change in webtraj.find_corrections(data).changes]


@pytest.mark.parametrize(
    ("before", "after", "steps", "lost"),
    [
        ("abcd", "Xbcd", [1, 3], 0),
        ("abcd", "bcd", [0, 2], 0),
        ("abcd", "aXbcd", [2, 4], 0),
        ("abcd", "aXcd", [3], 1),
        ("abcd", "WXYZ", [], 2),
        ("aaaa", "aaXa", [1, 3], 0),
        ("abab", "Xabab", [2, 4], 0),
        ("aaab", "aab", [2], 1),
    ],
)
def test_a_verdict_follows_its_unchanged_step(tmp_path, caplog, before, after, steps, lost):
    data = write_jsonl(tmp_path / "data/rows.jsonl", [row_of(before)])
    mask(data, 1, 3)
    write_jsonl(data, [row_of(after)])
    assert masked(data) == [("rows/0", step) for step in steps]
    assert webtraj.review_report(data).verdicts.lost == lost
    assert (f"edited or removed: {lost}." in caplog.text) == bool(lost)
    assert sorted(it.lost for it in webtraj.export_verdicts(data)) == [False] * (2 - lost) + [True] * lost


def test_another_attempt_at_the_task_does_not_get_the_verdict(tmp_path):
    data = write_jsonl(tmp_path / "data/rows.jsonl", [row_of("abc"), row_of("ayz")])
    mask(data, 0)
    assert masked(data) == [("rows/0", 0)]
    write_jsonl(data, [row_of("ayz"), row_of("abX")])
    assert masked(data) == [("rows/1", 0)]
    write_jsonl(data, [row_of("ayz"), row_of("aXX")])
    assert (masked(data), webtraj.review_report(data).verdicts.lost) == ([], 1)


def test_a_changed_task_loses_its_verdicts_here_and_not_in_another_dataset(tmp_path):
    data = write_jsonl(tmp_path / "data/rows.jsonl", [row_of("ab")])
    mask(data, 0)
    other = write_jsonl(tmp_path / "other/rows.jsonl", [row_of("ab", "Another task.")])
    write_jsonl(data, [row_of("ab", "Another task.")])
    assert [webtraj.review_report(it).verdicts.lost for it in (data, other)] == [1, 0]


def test_exports_pass_between_an_original_and_its_edited_copy(tmp_path, monkeypatch):
    original = write_jsonl(tmp_path / "original/rows.jsonl", [row_of("abcd")])
    edited = write_jsonl(tmp_path / "edited/rows.jsonl", [row_of("bcX")])
    mask(original, 1, 3)
    for data in (original, edited):
        webtraj.export_verdicts(data, tmp_path / f"{data.parent.name}.jsonl")
    for name in ("original", "edited"):
        for data, steps in ((original, [1, 3]), (edited, [0])):
            monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path / f"{name} to {data.parent.name}"))
            assert webtraj.import_verdicts(data, tmp_path / f"{name}.jsonl").new == 2
            assert masked(data) == [("rows/0", step) for step in steps]
            assert len(webtraj.export_verdicts(data)) == 2
            assert [webtraj.import_verdicts(data, tmp_path / f"{it}.jsonl").new for it in ("original", "edited")] == [
                0,
                0,
            ]


def test_a_verdict_under_a_former_key_finds_its_step_even_after_an_edit(tmp_path):
    def row(last):
        said = [{"role": "assistant", "content": text, "weight": 1} for text in ("One.", last)]
        return {"messages": [it for step in said for it in ({"role": "user", "content": "Go on."}, step)]}

    data = write_jsonl(tmp_path / "data/rows.jsonl", [row("Two.")])
    [former] = open_catalog(data).aliases
    given = {"row": "rows/0", "step": 0, "reviewer": "a", "should_train": False, "origin": "queue"}
    VerdictStore().add([Verdict(**given, key=former, id="1")])
    assert masked(data) == [("rows/0", 0)]
    write_jsonl(data, [row("Edited.")])
    assert masked(data) == [("rows/0", 0)]


def test_stored_digests_never_change():
    row = parsed(search_row(call("search", 0, query=["a"]), answer()))
    assert step_digests(row) == [
        "9124792efc97",
        "8d5bcdd9a47a",
    ]
