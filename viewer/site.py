"""Puts the viewer together from what `pages/` and `routes/` hold.

A page is a module with `PAGE = Page(...)`. A group of routes is a module with `ROUTES = [route(...)]`.
All are imported at start-up, so they import heavy libraries inside their functions.
"""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any

import streamlit as st
from starlette.routing import Router

from webtraj.demo import is_demo
from webtraj.errors import DataError
from webtraj.storage.blobs import folder_at
from webtraj.storage.combining import roots_of

from . import pages, routes
from .data import current_source
from .page import Page, mount, plain_message


def _declared(package: ModuleType, name: str) -> list[Any]:
    modules = (import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__))
    return [getattr(module, name) for module in modules if hasattr(module, name)]


_PAGES: list[Page] = sorted(_declared(pages, "PAGE"), key=lambda page: page.order)
ROUTER = Router([route for group in _declared(routes, "ROUTES") for route in group])


def show() -> None:
    """Runs on every rerun of every session."""
    st.set_page_config(layout="wide")
    chosen = st.navigation([page.streamlit_page() for page in _PAGES], position="top")
    try:
        source = current_source()
        roots = roots_of(source)
        name = " + ".join(folder_at(root).name for root in roots)
        mount("frame", {"name": name, "isDemo": all(map(is_demo, roots))})
        chosen.run()
    except (DataError, OSError) as error:
        plain_message(str(error))
