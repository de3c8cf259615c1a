"""Puts the viewer together from what `pages/` and `routes/` hold.

A page is a module with `PAGE = Page(...)`. A group of routes is a module with `ROUTES = [route(...)]`.
All are imported at start-up, so they import heavy libraries inside their functions.
"""

import html
import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

import streamlit as st
from starlette.routing import BaseRoute, Mount

import viewer.pages
import viewer.routes
from viewer.data import current_source
from viewer.page import Page, plain_message
from viewer.settings import settings
from viewer.web import STATIC_FOLDER, StaticFolder
from webtraj.demo import is_demo
from webtraj.errors import DataError


def show() -> None:
    """Runs on every rerun of every session."""
    st.set_page_config(layout="wide", page_icon=str(STATIC_FOLDER / "icon.svg"))
    pages: list[Page] = sorted(_declared(viewer.pages, "PAGE"), key=lambda page: page.order)
    chosen = st.navigation([page.streamlit_page() for page in pages], position="top")
    try:
        _show_frame()
        chosen.run()
    except (DataError, OSError) as error:
        plain_message(str(error))


def routes() -> list[BaseRoute]:
    own = [route for group in _declared(viewer.routes, "ROUTES") for route in group]
    return [Mount(f"{settings().base}/webtraj", routes=[*own, Mount("/static", StaticFolder())])]


def _show_frame() -> None:
    source = current_source()
    label = "<b>Demo</b> made-up episodes, not the dataset" if is_demo(source.root) else html.escape(source.name)
    style = (STATIC_FOLDER / "frame.css").read_text("utf-8")
    st.html(f'<style>{style}</style><div class="wt-dataset" data-testid="dataset">{label}</div>')


def _declared(package: ModuleType, name: str) -> list[Any]:
    modules = (import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__))
    return [getattr(module, name) for module in modules if hasattr(module, name)]
