"""The viewer's entry point: `streamlit run viewer/app.py -- [DATA]`, which is what `webtraj view` runs."""

import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Thread

import streamlit as st
from starlette.middleware import Middleware

from viewer import site
from viewer.data import current_source
from viewer.guard import Guard
from viewer.settings import settings
from webtraj.errors import DataError

try:
    current_source()
except (DataError, OSError) as error:
    print(f"webtraj: {error}", file=sys.stderr)
    sys.exit(2)


@asynccontextmanager
async def announce(app: st.App) -> AsyncIterator[None]:
    print(f"Viewing {current_source().root}\nOpen {settings().url}  (Ctrl-C stops it)", flush=True)
    if settings().open_browser:
        Thread(target=webbrowser.open, args=[settings().url], daemon=True).start()
    yield


app = st.App(
    site.show,
    routes=site.routes(),
    middleware=[Middleware(Guard, token=settings().token)],
    lifespan=announce,
)
