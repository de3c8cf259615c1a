"""A row's episode for the timeline, and a config's episodes for the picker."""

from msgspec import Struct

from webtraj.catalog.outline import Outline, outline_of
from webtraj.catalog.tables import Catalog, Episode
from webtraj.records.model import row_id

from ..data import catalog_build, current_source
from ..web import route
from .rows import RowQuery

_LISTED = 200


class ListQuery(Struct):
    config: str
    text: str = ""


class Listed(Struct):
    id: str
    task: str
    steps: int
    masked: int
    switches: int


class Listing(Struct):
    episodes: list[Listed]
    total: int
    note: str | None


def outline(query: RowQuery) -> Outline:
    file, number = current_source().locate(query.row)
    return outline_of(catalog_build(file.config).soon(), row_id(file.config, number))


def listing(query: ListQuery) -> Listing:
    """The episodes whose task holds the text, or that have a row with that id."""
    from webtraj.catalog.search import find_episodes  # the viewer starts sooner without pyarrow

    catalog = catalog_build(query.config).soon()
    found = find_episodes(catalog, query.text)
    return Listing([_listed(catalog, episode) for episode in found[:_LISTED]], len(found), catalog.broken_notice)


def _listed(catalog: Catalog, episode: Episode) -> Listed:
    rows = [catalog.rows[index] for index in episode.rows]
    return Listed(
        id=episode.id,
        task=catalog.boilerplate.skipped_in(rows[0].task)[:300],
        steps=sum(row.num_steps for row in rows),
        masked=sum(row.num_masked for row in rows),
        switches=sum(row.num_switches for row in rows),
    )


ROUTES = [route("/episode", RowQuery, outline), route("/episodes", ListQuery, listing)]
