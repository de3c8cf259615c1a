import pytest

from tests.support.rows import png, write_jsonl, write_tar
from webtraj.checks.run import run_checks


@pytest.fixture
def check(tmp_path):
    """Checks the given rows, with their usual screenshots, and returns each finding's (check, row number, step)."""
    write_tar(tmp_path / "images.tar", {f"images/a/{number}.png": png() for number in range(6)})

    def run(*rows):
        write_jsonl(tmp_path / "rows.jsonl", rows)
        return [(found.check, int(found.row.removeprefix("rows/")), found.step) for found in run_checks(tmp_path)]

    return run
