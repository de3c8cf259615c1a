"""A whole episode on one scrolling page."""

from viewer.data import current_source
from viewer.page import Page, mount


def show() -> None:
    mount("transcript/transcript", {"configs": current_source().configs})


PAGE = Page("Transcript", "transcript", 30, show)
