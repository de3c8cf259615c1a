import sqlite3

import pytest

import webtraj
from tests.support.rows import answer, call, search_row, write_jsonl

pytestmark = pytest.mark.usefixtures("home")


def run(*queries, loss=1, task="Find the price."):
    return search_row(*(call("search", loss, query=[query]) for query in queries), answer(), task=task)


def starred(path):
    return webtraj.episodes_table(path, where="starred=true").episode.tolist()


def test_a_star_is_of_the_whole_episode(dataset):
    rows = next(rows for rows in webtraj.episodes_table(dataset.folder).rows if len(rows) > 1)
    webtraj.star(dataset.folder, rows[1])
    assert set(webtraj.steps_table(dataset.folder, where="starred=true").row) == set(rows)
    assert set(webtraj.steps_table(dataset.folder, where="starred=false").row).isdisjoint(rows)
    webtraj.star(dataset.folder, rows[0], False)
    assert starred(dataset.folder) == []


def test_a_star_outlives_edits_and_stays_off_other_runs(tmp_path):
    first = write_jsonl(tmp_path / "first.jsonl", [run(*"abcd"), run(*"abcx")])
    webtraj.star(first, "first/0")
    assert starred(first) == ["first/0"]
    rows = [run(*"abcd", task="Another."), run(*"awxy"), run(*"abCd", loss=0)]
    assert starred(write_jsonl(tmp_path / "subset.jsonl", rows[:2])) == []
    edited = write_jsonl(tmp_path / "edited.jsonl", rows)
    assert starred(edited) == ["edited/2"]
    webtraj.star(edited, "edited/2", False)
    assert starred(edited) == starred(first) == []


def test_format_1_still_finds_its_episode(tmp_path, home):
    home.mkdir()
    connection = sqlite3.connect(home / "stars.sqlite")
    connection.executescript(
        """CREATE TABLE stars (task_key TEXT NOT NULL, steps TEXT NOT NULL, PRIMARY KEY (task_key, steps));
        INSERT INTO stars VALUES ('65991c22885f29a5', '["9124792efc97","8d5bcdd9a47a"]');
        PRAGMA user_version = 1;"""
    )
    connection.close()
    assert starred(write_jsonl(tmp_path / "rows.jsonl", [run("b"), run("a")])) == ["rows/1"]
