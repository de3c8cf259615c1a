import os
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings

from tests.support.synthetic import NAME, build_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

# Set before `datasets` is imported, since it reads its folders once. Subprocesses inherit them.
_HOME = tempfile.mkdtemp(prefix="webtraj-tests-")
os.environ |= {
    "WEBTRAJ_CACHE": f"{_HOME}/cache",
    "WEBTRAJ_HOME": f"{_HOME}/home",
    "HF_DATASETS_CACHE": f"{_HOME}/datasets",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "PYTHONDONTWRITEBYTECODE": "1",  # a child on a simulated full disk would cache cut-off bytecode
}
os.environ.pop("WEBTRAJ_DATA", None)
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Only the suites that download a model may reach the Hub. The others have a stand-in of their own."""
    if not any(suite in argument for argument in config.args for suite in ("trainers", "real_server")):
        os.environ["HF_HUB_OFFLINE"] = "1"


def pytest_unconfigure():
    shutil.rmtree(_HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A small dataset with its true steps, shared by all tests: never change it."""
    return build_dataset(tmp_path_factory.mktemp("shared") / NAME)


@pytest.fixture
def own_dataset(tmp_path):
    """The same dataset, in a folder that the test may change."""
    return build_dataset(tmp_path / NAME)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No verdicts, stars or answers are stored yet."""
    monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def gui4b(tmp_path):
    """The options that choose GUI_4B's format."""
    (tmp_path / "prompt.md").write_text("Be careful.")
    (tmp_path / "tools.json").write_text('[{"type": "function", "function": {"name": "click"}}]')
    return {"system_prompt": tmp_path / "prompt.md", "tools": tmp_path / "tools.json"}


@pytest.fixture(scope="session")
def cli():
    """Runs the real command, and insists on its exit code."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "webtraj", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=False, **options)
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
