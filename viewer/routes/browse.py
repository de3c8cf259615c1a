"""A Browse result: a page of it, the matches around a step, a crop for the contact sheet, and its files."""

import io
from functools import lru_cache
from typing import Literal
from urllib.parse import parse_qsl

import msgspec
import numpy as np
from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from webtraj.catalog.entries import Entry, entries_of
from webtraj.catalog.filters import Filter, require_known_names
from webtraj.catalog.results import SHEET_CLICKS, Result, Sort, Unit, find, find_first, find_ranked
from webtraj.catalog.stars import starred_episodes
from webtraj.catalog.tables import Catalog
from webtraj.review.answers import AnswerStore
from webtraj.review.disagreements import disputed_by_policy
from webtraj.review.suspects import MIN_SCORE

from ..data import current_row, current_source, ranking_build, whole_catalog
from ..settings import settings
from ..web import clamped_page, route
from .rows import StepQuery

PAGE_SIZE = 50


class Listing(Struct, frozen=True):
    """What Browse's URL says, beside its page number."""

    where: Filter
    view: Literal["episodes", "steps", "sheet"] = "episodes"
    sort: Literal[Sort, "suspects"] = "dataset"
    disagrees: str = ""  # a model whose prediction differs from the recorded action

    @classmethod
    def parse(cls, query: str) -> "Listing":
        pairs = parse_qsl(query)
        own = {key: value for key, value in pairs if key in ("view", "sort", "disagrees")}
        where = Filter.from_pairs(pair for pair in pairs if pair[0] not in (*own, "page"))
        return msgspec.convert({**own, "where": where}, cls)

    @property
    def shown(self) -> Filter:
        return self.where.with_points() if self.view == "sheet" else self.where

    @property
    def unit(self) -> Unit:
        return "episodes" if self.view == "episodes" else "steps"

    @property
    def page_size(self) -> int:
        return SHEET_CLICKS if self.view == "sheet" else PAGE_SIZE


class PageQuery(Struct):
    query: str
    page: int = 1
    early: bool = False  # answer before the count is known, if that is sooner


class ResultPage(Struct):
    entries: list[Entry]
    page: int = 1
    pages: int | None = None  # None in an early answer, like the next three
    total: int | None = None
    steps: int | None = None
    clicks: int | None = None  # counted for the contact sheet alone
    command: str = ""
    note: str = ""


class MatchQuery(StepQuery):
    query: str


class Matches(Struct):
    unit: Unit
    total: int
    number: int | None
    page: int
    entry: StepQuery | None
    previous: StepQuery | None
    next: StepQuery | None


class SaveQuery(Struct):
    query: str
    format: Literal["ids", "csv"]


def results(asked: PageQuery) -> ResultPage:
    catalog, listing = whole_catalog(), Listing.parse(asked.query)
    size, text = listing.page_size, listing.where.text
    may_be_early = asked.early and text and asked.page == 1 and not listing.disagrees
    if listing.sort == "suspects":
        require_known_names(catalog, listing.where)
        ranking = ranking_build(catalog).soon()
    elif may_be_early and (first := find_first(catalog, size, listing.shown, listing.unit, listing.sort)):
        return ResultPage(entries_of(first, 0, size, text))
    result = _result(catalog, listing)
    page, pages = clamped_page(asked.page, len(result), size)
    entries = entries_of(result, (page - 1) * size, page * size, text)
    clicks = result.num_clicks() if listing.view == "sheet" else None
    found = ResultPage(entries, page, pages, len(result), int(np.sum(result.counts)), clicks, _export_command(listing))
    if listing.sort == "suspects":
        found.note = f"Suspects are hints. {ranking.summary}"
        for entry, index in zip(entries, result.steps((page - 1) * size, page * size).tolist(), strict=True):
            entry.suspicion = ranking.reason(index) if ranking.scores[index] >= MIN_SCORE else ""
    return found


def matches(asked: MatchQuery) -> Matches:
    catalog, listing = whole_catalog(), Listing.parse(asked.query)
    if listing.sort == "suspects":
        ranking_build(catalog).soon()
    result = _result(catalog, listing)
    around = result.around(catalog.step_index(asked.row, asked.step))
    entry, previous, following = (
        None if index is None else StepQuery(catalog.rows[catalog.steps.row[index]].id, int(catalog.steps.step[index]))
        for index in (around.entry, around.previous, around.next)
    )
    page = max(min(around.before, len(result) - 1), 0) // listing.page_size + 1
    return Matches(result.unit, len(result), around.number, page, entry, previous, following)


def crop(asked: StepQuery) -> Response:
    from webtraj.catalog.sheets import click_crop

    picture = io.BytesIO()
    click_crop(current_source(), current_row(asked.row), asked.step).save(picture, "JPEG", quality=90, subsampling=0)
    return Response(picture.getvalue(), headers={"Cache-Control": "no-cache"}, media_type="image/jpeg")


def save(asked: SaveQuery) -> Response:
    from webtraj.catalog.frames import csv_pieces, row_ids

    result = _result(whole_catalog(), Listing.parse(asked.query))
    name = "row-ids.txt" if asked.format == "ids" else f"{result.unit}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    if asked.format == "ids":
        return Response("".join(f"{row}\n" for row in row_ids(result)), headers=headers, media_type="text/plain")
    return StreamingResponse(csv_pieces(result), headers=headers, media_type="text/csv")


def _export_command(listing: Listing) -> str:
    """`--where` knows no model's answers, so such a result is named by the file that Save ids writes."""
    arguments = ["subset", "--format", "jsonl", *(["--keep", "row-ids.txt"] if listing.disagrees else [])]
    if where := listing.shown.to_query():
        arguments += ["--where", where, *(["--whole-episodes"] if listing.unit == "episodes" else [])]
    return settings().command("export", *arguments)


def _result(catalog: Catalog, listing: Listing) -> Result:
    """Stars and stored answers change while the viewer runs, so their state is part of the cache's key."""
    stars = starred_episodes(catalog).tobytes() if "starred" in listing.where.to_query() else b""
    return _cached_result(catalog, listing, stars, AnswerStore().database.stamp if listing.disagrees else "")


@lru_cache(maxsize=8)
def _cached_result(catalog: Catalog, listing: Listing, stars: bytes, answers_stamp: str) -> Result:
    among = disputed_by_policy(catalog, listing.disagrees) if listing.disagrees else None
    if listing.sort == "suspects":
        return find_ranked(catalog, listing.shown, listing.unit, ranking_build(catalog).result().scores, among)
    return find(catalog, listing.shown, listing.unit, listing.sort, among)


ROUTES = [
    route("/results", PageQuery, results),
    route("/matches", MatchQuery, matches),
    route("/crop", StepQuery, crop),
    route("/save-result", SaveQuery, save),
]
