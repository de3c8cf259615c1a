"""What pages share. Text from the data never goes to anything that renders Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from webtraj.catalog.tables import Catalog
from webtraj.errors import DataError

from .data import catalog_build, current_source
from .settings import settings
from .warmup import starting_file
from .web import STATIC_FOLDER

Query = list[tuple[str, str]]


@dataclass(frozen=True)
class Page:
    title: str
    path: str  # "" for the first page
    order: int  # its place in the menu
    show: Callable[[], None]

    def streamlit_page(self) -> Any:
        return st.Page(self.show, title=self.title, url_path=self.path or None, default=not self.path)


def mount(module: str, data: Any, query: Query | None = None) -> None:
    """Runs `static/<module>.js` in the page, with its stylesheet. See `static/mount.js`.

    A page with Streamlit widgets gives their values as `query`, for the address bar. Streamlit's own binding adds
    entries to the browser's history, and strips its keys from the URL of the page that Back returns to.
    """
    component = st.components.v2.component(
        "webtraj", js=(STATIC_FOLDER / "mount.js").read_text("utf-8"), isolate_styles=False
    )
    static = f"{settings().base}/webtraj/static"
    # In a list, since Streamlit imports pandas to see whether a dict's values are tables.
    component(key=f"webtraj-{module}", data=[static, module, data, query])


def ready_catalog() -> Catalog:
    """The catalog of every config, behind a progress bar while it is being built."""
    build, place = catalog_build(), st.empty()
    while (catalog := build.wait(0.25)) is None:
        place.progress(build.progress, "Reading the dataset once to build its catalog…")
    place.empty()
    return catalog


def starting_row() -> dict[str, Any]:
    """For `static/player/place.js`."""
    source = current_source()
    if not (first := starting_file(source)):
        raise DataError(f"{source.root} has no rows to show: its files are empty.")
    configs = {file.config: file.first_row for file in source.files if file.size}
    return {"row": first.first_row, "configs": configs, "dataset": source.fingerprint}


def index_in_url(key: str, options: list[str]) -> int:
    """Of the option that the URL names, or else of the first."""
    return options.index(st.query_params[key]) if st.query_params.get(key) in options else 0


def plain_message(text: str) -> None:
    """For errors and notices that may quote the data."""
    with st.container(border=True):
        st.text(text)


def page_url(path: str, **query: Any) -> str:
    return f"{settings().base}/{path}?{urlencode(query, doseq=True)}"
