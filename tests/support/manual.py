"""Finds the examples of the README and of docs/, and runs them as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def page(name):
    return (CHECKOUT / ("README.md" if name == "README" else f"docs/{name}.md")).read_text("utf-8")


def examples(name, language, heading=None):
    """A page's code blocks, or those under one heading."""
    text = page(name)
    if heading:
        text = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)[1]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run(command, folder, code=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert result.returncode == code, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout + result.stderr


def run_shell(script, folder, code=0):
    return run(["sh", "-ec", script], folder, code)


def run_python(script, folder):
    return run([sys.executable, "-c", script], folder)
