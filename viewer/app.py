"""The viewer's entry point: `streamlit run viewer/app.py -- [DATA [RUN ...]]`, which is what `webtraj view` runs."""

import asyncio
import sys
import webbrowser
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from threading import Thread
from types import ModuleType
from typing import TYPE_CHECKING

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.types import Receive, Scope, Send

from webtraj.errors import DataError
from webtraj.storage.combining import roots_of
from webtraj.terminal import printable

if TYPE_CHECKING:
    from .guard import Guard
    from .settings import settings
    from .warmup import PreloadHints, warm_up
    from .web import StaticFolder
else:  # Streamlit imports this file outside its package
    from webtraj.viewer.guard import Guard
    from webtraj.viewer.settings import settings
    from webtraj.viewer.warmup import PreloadHints, warm_up
    from webtraj.viewer.web import StaticFolder

try:
    source = settings().open()
except (DataError, OSError) as error:
    print(printable(f"webtraj: {error}"), file=sys.stderr)
    sys.exit(2)

warm_up(source)
# Or Streamlit's first element looks up the file of every imported module, to learn that this is no REPL.
st.delta_generator._use_warning_has_been_displayed = True

# Long enough to hand a waiting browser Streamlit's own page, which it can start while our pages are imported.
_HEAD_START_SECONDS = 0.25


@cache
def site() -> Future[ModuleType]:
    return ThreadPoolExecutor(1).submit(import_module, "webtraj.viewer.site")


def show() -> None:
    site().result().show()


async def answer(scope: Scope, receive: Receive, send: Send) -> None:
    await (await asyncio.wrap_future(site())).ROUTER(scope, receive, send)


@asynccontextmanager
async def announce(app: st.App) -> AsyncIterator[None]:
    roots = ", ".join(roots_of(source))
    print(printable(f"Viewing {roots}"), f"Open {settings().url}  (Ctrl-C stops it)", sep="\n", flush=True)
    if settings().open_browser:
        Thread(target=webbrowser.open, args=[settings().url], daemon=True).start()
    asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, site)
    yield


app = st.App(
    show,
    routes=[Mount(f"{settings().base}/webtraj/static", StaticFolder()), Mount(f"{settings().base}/webtraj", answer)],
    middleware=[
        Middleware(Guard, token=settings().token, admits_owner=settings().admits_owner),
        Middleware(PreloadHints, path=f"{settings().base}/"),
    ],
    lifespan=announce,
)
