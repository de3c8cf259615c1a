"""What HTTP routes share. They live under `/webtraj/`, and name things by row and index, never by path."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Scope, Send

from webtraj.errors import DataError, NotFoundError

STATIC_FOLDER = Path(__file__).parent / "static"
_MAX_BODY_BYTES = 1 << 20


class NotReadyError(Exception):
    """The answer needs background work. `get` in `static/api.js` asks again, so no thread waits for long."""

    def __init__(self, progress: float) -> None:
        self.progress = progress


def route(path: str, shape: type[Any], handler: Callable[[Any], Any], method: str = "GET") -> Route:
    """`handler` gets the query, or a POST's JSON, as a `shape`, and returns a Response or anything for JSON.

    It runs in a thread. A DataError reaches the page as its plain message.
    """

    async def endpoint(request: Request) -> Response:
        try:
            if method == "GET":
                asked = msgspec.convert(dict(request.query_params), shape, strict=False)
            else:
                asked = msgspec.json.decode(await _body(request), type=shape)
            result = await run_in_threadpool(handler, asked)
        except NotReadyError as waiting:
            return json_response({"progress": waiting.progress}, 202)
        except (DataError, OSError, msgspec.DecodeError, ClientDisconnect) as error:
            status = 404 if isinstance(error, NotFoundError) else 503 if isinstance(error, OSError) else 400
            return json_response({"error": str(error)}, status)
        return result if isinstance(result, Response) else json_response(result)

    return Route(path, endpoint, methods=[method])


def json_response(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, {"Cache-Control": "no-store"}, "application/json")


def with_headers(send: Send, headers: dict[str, str]) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(headers)
        await send(message)

    return sending


def clamped_page(page: int, count: int, size: int) -> tuple[int, int]:
    """The nearest page that exists, from 1, and the number of pages."""
    pages = max(-(-count // size), 1)
    return min(max(page, 1), pages), pages


class StaticFolder(StaticFiles):
    """Has the browser check each file again, so that an upgrade never mixes old scripts with new."""

    def __init__(self) -> None:
        super().__init__(directory=STATIC_FOLDER)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


async def _body(request: Request) -> bytes:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > _MAX_BODY_BYTES:
            raise DataError(f"The request is larger than the limit of {_MAX_BODY_BYTES >> 20} MB. Shorten it.")
    return body
