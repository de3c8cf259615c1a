"""The episodes that share a task, and two of them compared."""

from msgspec import Struct

from webtraj.catalog.comparing import Comparison, compare, repeated_tasks, same_task
from webtraj.catalog.texts import text_pattern
from webtraj.limits import MAX_TEXT_LENGTH

from ..data import catalog_build, current_source, file_of, is_local, whole_catalog
from ..web import route
from .rows import RowQuery

_LISTED = 100


class PairQuery(Struct):
    a: str
    b: str


class TasksQuery(Struct):
    text: str = ""


class Task(Struct):
    task: str
    episodes: list[str]
    total: int


class Tasks(Struct):
    tasks: list[Task]
    total: int


def others(query: RowQuery) -> Task:
    """The replay asks this after its first step, which starts the background scan. It downloads no other config."""
    catalog = catalog_build(None if is_local(current_source()) else file_of(query.row).config, is_awaited=False).soon()
    found = same_task(catalog, query.row)
    return Task(catalog.rows[catalog.row_index(query.row)].task, [it.id for it in found[:_LISTED]], len(found))


def tasks(query: TasksQuery) -> Tasks:
    """Those that span configs come first."""
    catalog, pattern = whole_catalog(), text_pattern(query.text.strip()[:MAX_TEXT_LENGTH])
    groups = sorted(repeated_tasks(catalog).values(), key=lambda group: group[0].config == group[-1].config)
    found = [(task, group) for group in groups if pattern.search(task := catalog.rows[group[0].rows[0]].task)]
    listed = [Task(task[:400], [it.id for it in group[:_LISTED]], len(group)) for task, group in found[:_LISTED]]
    return Tasks(listed, len(found))


def comparison(query: PairQuery) -> Comparison:
    return compare(whole_catalog(), query.a, query.b)


ROUTES = [
    route("/same-task", RowQuery, others),
    route("/repeated-tasks", TasksQuery, tasks),
    route("/comparison", PairQuery, comparison),
]
