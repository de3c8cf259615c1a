"""The evidence beside a step."""

from functools import lru_cache

from msgspec import Struct

from webtraj.checks.evidence import Evidence
from webtraj.checks.findings import Finding
from webtraj.images.change import Change
from webtraj.review.context import StepContext, context_of
from webtraj.storage.source import Source

from ..data import current_row, current_source, file_of, ranking_build, row_catalog, whole_catalog
from ..web import route
from .rows import StepQuery


class EvidenceQuery(StepQuery):
    suspect: bool = False  # it came up in that queue


class FindingQuery(StepQuery):
    check: str


class OpenEvidence(Struct):
    """Gives the flag away."""

    loss: int
    evidence: Evidence
    reason: str | None  # why it is a suspect


def evidence(query: EvidenceQuery) -> OpenEvidence:
    context, reason = _context(query), None
    if query.suspect:
        catalog = whole_catalog()
        reason = ranking_build(catalog).soon().reason(catalog.step_index(query.row, query.step))
    return OpenEvidence(context.row.steps[query.step].loss, context.evidence(), reason)


def finding(query: FindingQuery) -> list[str]:
    """What a check found in this step, or in its row as a whole."""
    wanted = [(query.check, query.row, step) for step in (query.step, None)]
    return [it.message for it in _findings(current_source()) if (it.check, it.row, it.step) in wanted]


@lru_cache(maxsize=1)
def _findings(source: Source) -> list[Finding]:
    from webtraj.checks.run import run_checks

    return run_checks(source)


def change(query: StepQuery) -> Change | None:
    """Apart from the rest, since it decodes two screenshots."""
    return _context(query).change(file_of(query.row).screenshots)


def _context(query: StepQuery) -> StepContext:
    return context_of(row_catalog(query.row).soon(), query.row, query.step, current_row)


ROUTES = [
    route("/evidence", EvidenceQuery, evidence),
    route("/finding", FindingQuery, finding),
    route("/change", StepQuery, change),
]
