import json

import pytest

import webtraj
from tests.support.rows import write_jsonl
from tests.support.verdicts import give, review_sample
from webtraj.review.opinions import people_opinions
from webtraj.review.report import build_report


@pytest.fixture
def disputed(catalog):
    """Reviewer A finds the first 5 of 40 flags wrong, and Reviewer B none."""
    turns = iter(range(40))
    verdicts = review_sample(catalog, 40, lambda flag: flag != (next(turns) < 5), reviewer="Reviewer A")
    review_sample(catalog, 40, bool, reviewer="Reviewer B")
    return verdicts[:5]


def state(catalog):
    report = build_report(catalog)
    [agreement] = report.agreement
    assert (agreement.steps, agreement.agreed, agreement.blind) == (40, 35, True)
    counts = [sum(getattr(it, name) for it in report.strata) for name in ("wrong", "disputed")]
    return *counts, report.corrections, report.disputes


def test_a_changed_verdict_counts_and_agreement_stays(catalog, disputed):
    assert state(catalog) == (0, 5, 0, 5)
    for it in disputed:
        give(catalog, it.row, it.step, it.should_train, "reviewer b", in_replay=True)
    assert state(catalog) == (5, 0, 5, 0)
    assert build_report(catalog).verdicts.not_blind == 5


def test_anyone_settles_a_step_and_may_change_or_reopen_it(catalog, disputed, tmp_path):
    def say(should_train, **more):
        line = {
            "row": disputed[0].row,
            "step": disputed[0].step,
            "reviewer": "Reviewer C",
            "should_train": should_train,
        }
        webtraj.import_verdicts(catalog.source, write_jsonl(tmp_path / "v.jsonl", [line | more]))
        return state(catalog)

    wrong = disputed[0].should_train
    assert say(wrong, final=True) == (1, 4, 1, 4)
    assert [it.reason for it in webtraj.find_corrections(catalog.source).changes] == ["final verdict of Reviewer C"]
    assert say(not wrong, final=True, reviewer="Reviewer A") == (0, 4, 0, 4)
    assert say(wrong, final=True) == (1, 4, 1, 4)
    assert say(not wrong) == (0, 4, 0, 4)
    assert say(wrong, final=True) == (1, 4, 1, 4)
    assert say(None, final=True) == (0, 5, 0, 5)


def test_a_final_verdict_outside_the_sample_enters_no_estimate(catalog):
    give(catalog, "search/0", 0, False, final=True)
    report = build_report(catalog)
    assert (report.total, report.corrections, report.verdicts.settled) == (None, 1, 1)


def test_they_are_listed_with_verdicts_and_notes(catalog, cli):
    give(catalog, "search/0", 0, True)
    give(catalog, "search/0", 0, False, "b")
    give(catalog, "search/0", 0, False, "c", final=True)
    give(catalog, "search/0", 1, None, note="Hm\x1b")
    give(catalog, "search/0", 2, True)
    assert cli("review", "disputes", catalog.source.root).stdout.splitlines() == [
        "search/0 step 1 (unsure, annotated): a: unsure (Hm\\x1b)",
        "search/0 step 0 (disputed, settled): a: train; b: mask; c: mask, final",
        "Steps: 2, of which settled: 1.",
    ]
    first = json.loads(cli("review", "disputes", catalog.source.root, "--json").stdout.splitlines()[0])
    assert (first["step"], first["verdicts"][0]["note"]) == (1, "Hm\x1b")
    assert webtraj.find_disputes(catalog.source, where="side=O") == []


def test_letter_case_makes_no_second_reviewer(catalog):
    give(catalog, "search/0", 0, True, "Reviewer A")
    give(catalog, "search/0", 0, False, "reviewer  a")
    assert [opinion.should_train for opinion in people_opinions(catalog)] == [False]
    assert build_report(catalog).agreement == []
