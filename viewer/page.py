"""What pages share. Text from the data never goes to anything that renders Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from viewer.data import catalog_build
from viewer.settings import settings
from viewer.web import STATIC_FOLDER
from webtraj.catalog.tables import Catalog


@dataclass(frozen=True)
class Page:
    title: str
    path: str  # "" for the first page
    order: int  # its place in the menu
    show: Callable[[], None]

    def streamlit_page(self) -> Any:
        return st.Page(self.show, title=self.title, url_path=self.path or None, default=not self.path)


def mount(module: str, data: Any = None) -> None:
    """Runs `static/<module>.js` in the page, with its stylesheet. See `static/mount.js`."""
    component = st.components.v2.component(
        "webtraj", js=(STATIC_FOLDER / "mount.js").read_text("utf-8"), isolate_styles=False
    )
    static = f"{settings().base}/webtraj/static"
    # In a list, since Streamlit imports pandas to see whether a dict's values are tables.
    component(key=f"webtraj-{module}", data=[static, module, data])


def ready_catalog() -> Catalog:
    """The catalog of every config, behind a progress bar while it is being built."""
    build, place = catalog_build(), st.empty()
    while (catalog := build.wait(0.25)) is None:
        place.progress(build.progress, "Reading the dataset once to build its catalog…")
    place.empty()
    return catalog


def plain_message(text: str) -> None:
    """For errors and notices that may quote the data."""
    with st.container(border=True):
        st.text(text)


def page_url(path: str, **query: Any) -> str:
    return f"{settings().base}/{path}?{urlencode(query, doseq=True)}"
