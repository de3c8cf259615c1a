import io
import json
import random
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import webtraj
from tests.support.rows import answer, call, operation_row, search_row, write_jsonl, write_tar
from webtraj.catalog.tables import open_catalog
from webtraj.review import signals
from webtraj.review.rates import auc, learn_rates
from webtraj.review.signals import Signals, measure_signals
from webtraj.review.suspects import suspect_scores


def screen(shade, size=(200, 200), mode="RGB", kind="PNG"):
    """White, with a striped button in its top left corner."""
    image, file = Image.new(mode, size, "white"), io.BytesIO()
    for top in range(0, 40, 4):
        image.paste((shade, 0, 0, 255)[: len(mode)], (0, top, 40, top + 2))
    image.save(file, kind)
    return file.getvalue()


def write_clicks(folder, flag):
    """Hits that change the page and misses that do not. `flag(is_hit)` gives each one's loss."""
    draw, rows, images, pages = random.Random(0), [], {}, [screen(0), screen(100)]
    for episode in range(60):
        steps, shown = [], 0
        for step in range(11):
            images[f"images/{episode}/{step}.png"] = pages[shown]
            is_hit = draw.random() < 0.8
            x, y = (draw.randrange(150) + (0 if is_hit else 800) for _ in "xy")
            steps.append(call("click", flag(is_hit), x=x, y=y))
            shown ^= draw.random() < (0.85 if is_hit else 0.2)
        rows.append(operation_row(*steps[:-1], answer(), task=f"Task {episode}", folder=f"images/{episode}"))
    write_jsonl(folder / "rows.jsonl", rows)
    write_tar(folder / "images.tar", images)
    return folder


def test_inverted_flags_come_first_and_explain_themselves(tmp_path, cli):
    calls = iter(range(660))
    write_clicks(tmp_path, lambda is_hit: int(is_hit != (next(calls) % 33 == 4)))
    result = cli("review", "suspects", tmp_path, "--json")
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert {(it["row"], it["step"]) for it in found} == {(f"rows/{n}", 4) for n in range(0, 60, 3)}
    assert list(found[0]) == ["row", "step", "loss", "score", "reason"]
    assert [it["score"] for it in found] == sorted((it["score"] for it in found), reverse=True)
    missed = next(it["reason"] for it in found if it["loss"])
    assert "); this one is trained. The page is blank for 64 pixels" in missed.partition("such steps are masked (")[2]
    assert "predicts the O side's flags with an AUC of 0.9" in result.stderr
    assert "Suspects: 20." in cli("review", "suspects", tmp_path).stdout
    assert {it.loss for it in webtraj.find_suspects(tmp_path, where="masked=true")} == {0}
    assert webtraj.find_corrections(tmp_path).changes == []


def test_it_says_so_when_the_evidence_predicts_nothing(tmp_path):
    draw = random.Random(1)
    found = webtraj.find_suspects(write_clicks(tmp_path, lambda _: int(draw.random() < 0.8)))
    assert "does not predict" in found.summary
    assert found.auc < 0.65


def test_what_is_measured(tmp_path):
    hit, miss = call("click", x=100, y=100), call("click", x=900, y=900)
    steps = [hit, hit, miss, call("scroll", direction="down"), miss, hit, hit, answer()]
    write_jsonl(tmp_path / "rows.jsonl", [operation_row(*steps)])
    pages = [screen(0), screen(9, mode="RGBA"), screen(9, kind="BMP"), screen(0), screen(0), screen(0, (99, 99)), b"?"]
    write_tar(tmp_path / "images.tar", {f"images/a/{number}.png": it for number, it in enumerate(pages)})
    button = 800 / (3 * 200 * 200)
    assert list(measure_signals(open_catalog(tmp_path)).values()) == [
        Signals(0, button, 0, 1),
        Signals(2, 0, 64, 1),
        Signals(0, button, 64, 64),
        Signals(0, 0),
        Signals(0, 1, 0, 64),
        None,
        None,
        Signals(0),
    ]
    summary = webtraj.find_suspects(tmp_path).summary
    assert "too few episodes" in summary
    assert summary.endswith("lists: 2.")


def test_an_interrupted_pass_resumes_and_a_new_screenshot_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("webtraj.parallel.default_workers", lambda: 1)
    catalog = open_catalog(write_clicks(tmp_path, int))
    with pytest.raises(KeyboardInterrupt):
        measure_signals(catalog, mock.Mock(side_effect=[None, KeyboardInterrupt]))
    with mock.patch.object(signals, "_measure_row", wraps=signals._measure_row) as measure:
        first = measure_signals(catalog)
        assert measure_signals(catalog) == first
    assert measure.call_count == 60 - 2 * 12
    (tmp_path / "images/0").mkdir(parents=True)
    (tmp_path / "images/0/1.png").write_bytes(screen(200, (50, 50)))
    assert measure_signals(catalog)[0].changed == 1 != first[0].changed


def test_the_search_sides_findings_rank_too(tmp_path):
    steps = [call("search", query=["a"]), call("search", 0, query=["b"]), call("search", query=["a"])]
    path = write_jsonl(tmp_path / "rows.jsonl", [search_row(*steps)])
    assert [(it.step, it.score) for it in webtraj.find_suspects(path)] == [(2, 1), (1, 0.5)]
    np.testing.assert_equal(suspect_scores(open_catalog(path)), [np.nan, 0.5, 1])


def test_an_episode_never_vouches_for_itself():
    episodes = np.repeat(np.arange(10), 50)
    masked = episodes == 3
    rates = learn_rates(masked[:, None].astype(float), masked, episodes)
    assert (rates.masked[masked].max(), rates.alike[masked].min()) == (0, 450)


def test_auc_counts_ties_as_half():
    assert auc(np.array([0.1, 0.5, 0.5, 0.9]), np.array([False, False, True, True])) == 0.875
