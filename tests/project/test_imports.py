import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import webtraj

PACKAGE = Path(webtraj.__file__).parent
# Each may import from the lines above its own, and from itself.
LAYERS = [
    {"errors", "limits", "parallel", "seeded", "terminal"},
    {"records"},
    {"storage"},
    {"images", "demo"},
    {"catalog", "checks", "loading"},
    {"review", "survey"},
    {"training"},
    {"served"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """Pairs of a part of the package and a module that it imports, inside functions too."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}".split(".")) for alias in node.names)


def test_imports_flow_one_way():
    own = {
        (part, module[1]) for part, module in imports() if module[0] == "webtraj" and module[1:2] not in ([], [part])
    }
    assert ("storage", "records") in own
    assert {(part, other) for part, other in own if other != "__version__" and LEVELS[other] >= LEVELS[part]} == set()


def test_no_modules_import_each_other_in_a_circle():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        nodes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ImportFrom)]
        named = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names}  # which may be modules
        graph[name] = ({node.module for node in nodes} | named) - {name}
    assert "webtraj.storage.datafile" in graph["webtraj.storage.source"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_library_knows_neither_the_viewer_nor_the_loader():
    assert {module[0] for _, module in imports()} & {"hf_loader", "streamlit", "viewer", "tests"} == set()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "webtraj", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in names
    assert names & {"datasets", "numpy", "openai", "pandas", "PIL", "streamlit", "torch"} == set()


def test_the_public_names_resolve():
    needs_a_trainer = {"register_ms_swift"}
    assert all(getattr(webtraj, name).__name__ == name for name in set(dir(webtraj)) - needs_a_trainer)


def test_a_star_import_needs_no_extra():
    script = "import sys; sys.modules.update(dict.fromkeys(['openai', 'swift', 'torch', 'transformers']))"
    subprocess.run([sys.executable, "-c", f"{script}; from webtraj import *; step_of, Collator"], check=True)


def test_the_version_is_printed(cli):
    assert cli("--version").stdout == f"webtraj {webtraj.__version__}\n"
