"""The Review page's report, and its list of disputes."""

from collections import Counter
from typing import Any

from msgspec import Struct

from webtraj.catalog.filters import Filter
from webtraj.review.corrections import corrections_in
from webtraj.review.disputes import DOUBTS, doubtful_steps
from webtraj.review.formatting import agreement_table, headlines, remarks, strata_table
from webtraj.review.report import DEFAULT_MARGIN, build_report

from ..data import whole_catalog
from ..settings import settings
from ..web import clamped_page, route

_LISTED_CHANGES = 50
_PAGE_SIZE = 100


class ReportQuery(Struct):
    part: str = ""
    points: float = DEFAULT_MARGIN * 100


class DisputesQuery(Struct):
    part: str = ""
    page: int = 1


def report(query: ReportQuery) -> dict[str, Any]:
    catalog = whole_catalog()
    found = build_report(catalog, Filter.parse([query.part]), query.points / 100)
    changes, is_remote = corrections_in(catalog).changes, catalog.source.folder.is_remote
    return {
        "part": found.subset,
        "points": query.points,
        "figures": [{"title": title, "rate": it[0], "detail": it[1]} for title, it in headlines(found).items()],
        "strata": strata_table(found),
        "estimates": [stratum.estimate for stratum in found.strata],
        "agreement": agreement_table(found),
        "remarks": remarks(found),
        "others": found.other_subsets,
        "disputes": found.disputes,
        "copy": {
            "masked": sum(not change.loss for change in changes),
            "trained": sum(change.loss for change in changes),
            "changes": changes[:_LISTED_CHANGES],
            "command": settings().command("review apply", "corrected", data="DATA" if is_remote else None),
            "remote": is_remote,
            "hasRuns": bool(settings().runs),
        },
    }


def disputes(query: DisputesQuery) -> dict[str, Any]:
    steps = doubtful_steps(whole_catalog(), Filter.parse([query.part]))
    page, pages = clamped_page(query.page, len(steps), _PAGE_SIZE)
    unsettled = Counter(doubt for step in steps if not step.settled for doubt in step.doubts)
    return {
        "steps": steps[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE],
        "page": page,
        "pages": pages,
        "unsettled": {doubt: unsettled[doubt] for doubt in DOUBTS},
    }


ROUTES = [route("/review/report", ReportQuery, report), route("/review/disputes", DisputesQuery, disputes)]
