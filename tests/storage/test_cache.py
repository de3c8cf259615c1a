import errno
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from webtraj.storage.cache import cached, entry_path

# Says when it builds, and goes on building until its input is closed.
BUILDER = """
import sys
from webtraj.storage.cache import cached
print("asking", flush=True)
print(cached("kind", "subject", "1", str, lambda: print("building", flush=True) or sys.stdin.read()))
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBTRAJ_CACHE", str(tmp_path / "cache"))


def ask(value, stamp="1"):
    return cached("kind", "subject", stamp, str, lambda: value)


def start_builder():
    process = subprocess.Popen(
        [sys.executable, "-c", BUILDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert process.stdout.readline() == "asking\n"
    return process


def test_a_value_is_kept_until_its_stamp_changes():
    assert [ask("first"), ask("second"), ask("third", stamp="2")] == ["first", "first", "third"]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"x"])
def test_a_damaged_entry_is_built_again(damage):
    ask("first")
    path = entry_path("kind", "subject")
    path.write_bytes(damage(path.read_bytes()))
    assert [ask("second"), ask("third")] == ["second", "second"]


def test_a_cache_folder_that_cannot_be_made_costs_only_time(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    assert [ask("first"), ask("second")] == ["first", "second"]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_costs_only_time(code):
    with mock.patch.object(Path, "write_bytes", side_effect=OSError(code, "cannot write")):
        assert ask("first") == "first"
    assert ask("second") == "second"


def test_processes_that_start_at_once_build_once():
    first = start_builder()
    assert first.stdout.readline() == "building\n"
    others = [start_builder() for _ in range(3)]
    assert first.communicate("first")[0] == "first\n"
    assert [process.communicate("other")[0] for process in others] == ["first\n"] * 3


def test_a_process_killed_half_way_leaves_nothing_broken():
    with start_builder() as process:
        assert process.stdout.readline() == "building\n"
        process.kill()
    assert [ask("first"), ask("second")] == ["first", "first"]
