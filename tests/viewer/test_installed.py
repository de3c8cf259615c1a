"""The package, installed away from the checkout. Its dependencies are borrowed from this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.viewer import running_viewer

CHECKOUT = Path(__file__).parents[2]
SCRIPT = """
import hf_loader, viewer, webtraj, webtraj.demo
rows = hf_loader.load_dataset(webtraj.demo.DEMO_FOLDER, "operation", split="train")
print(rows[0]["images"][0].size, hf_loader.__file__, viewer.__file__, webtraj.__file__, sep="\\n")
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in ("viewer", "webtraj"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in (".gitignore", "README.md", "hf_loader.py", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, folder)
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm copy"):
        run("git", *command.split(), cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_it_loads_data_and_plays_the_demo(package, page, tmp_path):
    target = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    run(*pip, "--target", target, package(tmp_path / "source"))
    away = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(target)}}
    size, *files = run(sys.executable, "-c", SCRIPT, **away).splitlines()
    assert size == "(1280, 720)"
    assert all(Path(file).is_relative_to(target) for file in files)
    assert (target / "viewer" / ".streamlit" / "config.toml").exists()
    with running_viewer(**away) as viewer:
        page.goto(viewer.url)
        expect(page.get_by_test_id("marker")).to_be_attached()
