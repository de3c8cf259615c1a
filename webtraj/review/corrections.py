"""What the flags should be: by people's verdicts, by a check's findings or by a filter."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from webtraj.catalog.filters import Filter, matching_steps
from webtraj.catalog.tables import Catalog
from webtraj.review.opinions import Opinion


class Correction(Struct, gc=False):
    row: str
    step: int
    loss: int  # what it should be
    reason: str


class Dispute(Struct):
    row: str
    step: int
    train: list[str]  # the reviewers who say so
    mask: list[str]


class Plan(Struct):
    changes: list[Correction]  # in the files' order; each differs from its step's flag
    disputes: list[Dispute]


def plan_corrections(catalog: Catalog, opinions: Sequence[Opinion], others: Iterable[Correction] = ()) -> Plan:
    """People come first: `others` touch no step that has a sure verdict. Among `others`, the earlier one wins."""
    disputed = {opinion.index: _dispute(opinion) for opinion in opinions if opinion.disputed}
    chosen: dict[int, Correction] = {}
    for correction in (*_from_people(opinions), *others):
        chosen.setdefault(catalog.step_index(correction.row, correction.step), correction)
    losses = catalog.steps.loss
    changes = [chosen[at] for at in sorted(chosen) if at not in disputed and chosen[at].loss != losses[at]]
    return Plan(changes, list(disputed.values()))


def masking_findings(catalog: Catalog, check: str) -> Iterator[Correction]:
    from webtraj.checks.run import check_rows  # its libraries take longer to import than a small copy takes

    for found in check_rows(catalog.source).findings:
        if found.check == check and found.row is not None and found.step is not None:
            yield Correction(found.row, found.step, 0, check)


def masking_filter(catalog: Catalog, wanted: Filter) -> Iterator[Correction]:
    steps, chosen, reason = catalog.steps, matching_steps(catalog, wanted), f"filter {wanted.to_query()}"
    for row, step in zip(steps.row[chosen].tolist(), steps.step[chosen].tolist(), strict=True):
        yield Correction(catalog.rows[row].id, step, 0, reason)


def _from_people(opinions: Iterable[Opinion]) -> Iterator[Correction]:
    for opinion in opinions:
        if opinion.should_train is not None:
            reviewers = ", ".join(_saying(opinion, opinion.should_train))
            yield Correction(opinion.row, opinion.step, int(opinion.should_train), f"verdict of {reviewers}")


def _dispute(opinion: Opinion) -> Dispute:
    return Dispute(opinion.row, opinion.step, _saying(opinion, True), _saying(opinion, False))


def _saying(opinion: Opinion, should_train: bool) -> list[str]:
    return sorted(name for name, verdict in opinion.verdicts.items() if verdict.should_train is should_train)
