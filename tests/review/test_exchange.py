import json

import pytest

from tests.support.rows import write_jsonl
from tests.support.verdicts import give, review_sample
from webtraj.errors import DataError
from webtraj.review.exchange import Imported, import_verdicts
from webtraj.review.opinions import people_opinions
from webtraj.review.report import build_report
from webtraj.review.store import VerdictStore

LINE = {"row": "search/0", "step": 0, "reviewer": "a", "should_train": False}


def test_an_export_round_trips_whole(catalog, cli, tmp_path, monkeypatch):
    first, *_ = review_sample(catalog, 15, lambda _: True)
    give(catalog, first.row, first.step, None, undoes=first.id)
    give(catalog, "hybrid/1", 0, None, "b", note="看不清\n=1+1")
    data, log, report = catalog.source.root, VerdictStore().log(), build_report(catalog)
    cli("review", "export", data, tmp_path / "all.jsonl")
    assert "already exists" in cli("review", "export", data, tmp_path / "all.jsonl", code=2).stderr
    monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path / "elsewhere"))
    assert "17 new, 0 already" in cli("review", "import", data, tmp_path / "all.jsonl").stdout
    assert import_verdicts(catalog.source, tmp_path / "all.jsonl") == Imported(0, 17)
    assert (VerdictStore().log(), build_report(catalog)) == (log, report)
    assert cli("review", "export", data).stdout == (tmp_path / "all.jsonl").read_text("utf-8")


def test_plain_lines_import_once_and_the_last_one_stands(catalog, tmp_path):
    path = write_jsonl(tmp_path / "v.jsonl", [LINE, LINE | {"should_train": True}, LINE])
    assert import_verdicts(catalog.source, path) == Imported(3, 0)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert import_verdicts(catalog.source, path) == Imported(0, 3)
    assert [opinion.should_train for opinion in people_opinions(catalog)] == [False]


def test_lines_as_a_table_writes_them(catalog, tmp_path, caplog):
    lines = [
        {"Row": "search/0", "Step": 0.0, "Reviewer": "a", "should_train": 0.0, "Final": True, "note": None},
        LINE | {"step": 1, "should_train": None, "final": None, "notes": "why"},
    ]
    import_verdicts(catalog.source, write_jsonl(tmp_path / "v.jsonl", lines))
    assert [(it.step, it.should_train, it.final) for it in VerdictStore().log()] == [(0, False, True), (1, None, False)]
    assert 'not stored: "notes" (line 2)' in caplog.text


def test_plain_lines_enter_estimates_only_when_vouched_for(catalog, tmp_path):
    path = write_jsonl(tmp_path / "v.jsonl", [LINE])
    import_verdicts(catalog.source, path)
    assert build_report(catalog).total is None
    with pytest.raises(DataError, match="not in the subset side=O"):
        import_verdicts(catalog.source, path, where="side=O", random=True)
    import_verdicts(catalog.source, path, random=True)
    assert build_report(catalog).total.rate == pytest.approx(1)


@pytest.mark.parametrize(
    "bad",
    [
        *(json.dumps(LINE | {"row": row}) for row in ("search/9999", "other/0", "0")),
        *(json.dumps(LINE | {"step": step}) for step in (-1, 9999, 1.5, 10**30)),
        json.dumps(LINE | {"should_train": "maybe"}),
        json.dumps(LINE | {"reviewer": " "}),
        json.dumps(LINE | {"Step": 1}),
        json.dumps(LINE | {"key": "of-another-dataset"}),
        json.dumps(LINE | {"note": "\ud800"}),
        '{"row": "search/0", "step": 0, "reviewer": "a"}',
        '{"row": "search/0", "st',
    ],
)
def test_a_bad_file_imports_nothing(catalog, tmp_path, bad):
    (tmp_path / "v.jsonl").write_text(f"{json.dumps(LINE)}\n\n{bad}\n")
    with pytest.raises(DataError, match=r"v\.jsonl, line 3: .*Nothing was imported"):
        import_verdicts(catalog.source, tmp_path / "v.jsonl")
    assert VerdictStore().log() == []


def test_verdicts_may_come_as_an_array_or_through_a_pipe(catalog, cli, tmp_path):
    (tmp_path / "all.json").write_text(json.dumps([LINE, LINE | {"step": 1}], indent=2))
    assert import_verdicts(catalog.source, tmp_path / "all.json") == Imported(2, 0)
    result = cli("review", "import", catalog.source.root, "/dev/stdin", input=json.dumps(LINE))
    assert "0 new, 1 already" in result.stdout


def test_the_latest_import_stands(catalog, tmp_path):
    for number, should_train in enumerate([False, True, False, False]):
        path = write_jsonl(tmp_path / "v.jsonl", [LINE | {"should_train": should_train}])
        assert import_verdicts(catalog.source, path).new == (number < 3)
        assert [opinion.should_train for opinion in people_opinions(catalog)] == [should_train]
