"""Plays an episode. The player moves between steps by itself, and keeps `row` and `step` in the URL."""

from viewer.data import current_source
from viewer.page import Page, mount
from viewer.web import STATIC_FOLDER


def show() -> None:
    addons = sorted(path.stem for path in (STATIC_FOLDER / "addons").glob("*.js"))
    mount("player/player", {"configs": _configs(), "addons": addons})


def _configs() -> list[str]:
    """Hybrid comes first where there is one: it shows both sides, and is quick to scan."""
    return sorted(current_source().configs, key=lambda config: config != "hybrid")


PAGE = Page("Replay", "", 0, show)
