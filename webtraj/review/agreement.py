"""How far two sets of verdicts agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from msgspec import Struct

from webtraj.review.opinions import Opinion


class Agreement(Struct):
    first: str
    second: str
    steps: int  # on which both were sure
    agreed: int
    kappa: float | None  # Cohen's; None when both gave one and the same verdict throughout


def agreement_of(first: str, second: str, pairs: Sequence[tuple[bool, bool]]) -> Agreement:
    """`pairs` holds what each said of `should_train`, for at least one step."""
    count, agreed = len(pairs), sum(one == other for one, other in pairs)
    one, other = (sum(said) / count for said in zip(*pairs, strict=True))
    chance = one * other + (1 - one) * (1 - other)
    return Agreement(first, second, count, agreed, (agreed / count - chance) / (1 - chance) if chance < 1 else None)


def between_reviewers(opinions: Iterable[Opinion]) -> list[Agreement]:
    pairs = defaultdict(list)
    for opinion in opinions:
        sure = {name: it.should_train for name, it in opinion.verdicts.items() if it.should_train is not None}
        for first, second in combinations(sorted(sure), 2):
            pairs[first, second].append((sure[first], sure[second]))
    return [agreement_of(first, second, said) for (first, second), said in sorted(pairs.items())]
