"""Decides what each file in a dataset's folder is. It is read, or is plainly not data, or is named with the reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from webtraj.errors import DataError, NotFoundError
from webtraj.records.messages import IMAGE_NAME
from webtraj.records.model import Scale
from webtraj.records.points import NEEDS_SIZE
from webtraj.storage.blobs import ROWS_FILE
from webtraj.storage.blobs.base import Blob, Folder
from webtraj.storage.blobs.local import local_blob
from webtraj.storage.cache import cached_file, fingerprint
from webtraj.storage.datafile import DataFile, version_of
from webtraj.storage.exports import MANIFEST, shards_in
from webtraj.storage.layouts import KNOWN_LAYOUTS, TASK_FILES
from webtraj.storage.layouts.base import Place
from webtraj.storage.recordings import Candidate, Converted, convert_all
from webtraj.storage.screenshots import Scope
from webtraj.storage.sniffing import is_lines_name, is_packed_name, starts_like_rows, unpacked
from webtraj.storage.splits import with_held_out
from webtraj.storage.tars import TAR_NAME

ALL = "all"
PUBLISHED = ("search", "operation", "hybrid")
_MAX_DEPTH = 7  # OSWorld's own results lie six folders down
_MAX_FOLDERS = 200_000
_NOT_TASKS = re.compile(r"images\w*|\w*screenshots|trajectory|downloads|node_modules|site-packages|__\w+__|webtraj-\w+")
_NOT_DATA = re.compile(
    r"^[^.]*$|\.(md|txt|rst|log|out|err|ya?ml|toml|cfg|ini|lock|py|ipynb|sh|jinja|html|css|js|pdf|svg|mp4|webm|index"
    r"|md5|sha256)$|^(export|dataset_infos?)\.json$|manifest\.jsonl?$",
    re.IGNORECASE,
)


class Skipped(Struct, frozen=True):
    """A file that is not read."""

    name: str
    reason: str
    may_be_data: bool = True

    def __str__(self) -> str:
        return f"{self.name} is not read: {self.reason}"


class Discovery:
    """Fills `files` and `skipped`."""

    def __init__(self, folder: Folder, coordinates: Scale | None, allowed: tuple[str, ...]) -> None:
        self.folder, self.coordinates, self.allowed = folder, coordinates, allowed
        self.files: list[DataFile] = []
        self.skipped: list[Skipped] = []
        self._tasks: list[Converted] = []
        self._top = [Place(folder, path, folder.list(path).files) for path in ("", "data")]

    def find_named(self, configs: list[str]) -> bool:
        """Whether those are all plain files of rows. If so, no other file is asked for anything."""
        blobs = [it.blob for it in _candidates(self._top)]
        configs = with_held_out(configs, [_stem(blob.name) for blob in blobs])
        named = [blob for blob in blobs if _stem(blob.name) in configs]
        if sorted(_stem(blob.name) for blob in named) != sorted(configs) or not all(map(starts_like_rows, named)):
            return False
        self.files = [self._file(blob) for blob in named]
        return True

    def find_file(self, name: str) -> None:
        parent = name.rpartition("/")[0]
        if not ROWS_FILE.search(name):
            raise DataError(
                f"{self.folder.root}/{name} is not a .jsonl or .json file. Name one, or the dataset's folder."
            )
        if (blob := self.folder.blob(name)) is None:
            raise NotFoundError(f"{name} was not found in {self.folder.root}.")
        self._read_top(name, [Candidate(Place(self.folder, parent, self.folder.list(parent).files), blob)])
        self._finish()

    def find_all(self) -> None:
        places = self._top
        if MANIFEST in places[1].files and any(map(ROWS_FILE.match, places[0].files)):
            places = places[:1]
            self.skipped.append(Skipped("data/", "it is an export, which repeats other rows. Open it by its own path."))
        self._read_top("", list(_candidates(places)))
        if any(task.name in TASK_FILES for task in self._tasks):  # the folder is one task's, and so is the rest
            self.skipped.clear()
        for name in (place.reference(name) for place in places for name in place.files):
            if not any(it.search(name.rpartition("/")[2]) for it in (ROWS_FILE, TAR_NAME, IMAGE_NAME, _NOT_DATA)):
                self.skipped.append(Skipped(name, "only JSON and JSONL files are, also as .gz or .zst, and tars."))
        # Runs that lie further down beside rows are not added to them: they may be a benchmark's.
        self._read_below(1 if self.files else _MAX_DEPTH)
        self._drop_merged()
        self._finish()

    def further_down(self) -> list[Skipped]:
        """What a folder with rows of its own has in its subfolders. Finding out may take a while."""
        places = [place for place in _walk(self.folder, _MAX_DEPTH) if place.path != "data"]
        found = convert_all(
            (self.folder.root, "below"), [it for it in _candidates(places) if not is_packed_name(it.blob.name)]
        )
        packed = [place.reference(name) for place in places for name in place.files if is_packed_name(name)]
        read = {it.blob.name for it in _candidates([place for place in places if "/" not in place.path], TASK_FILES)}
        names = [it.name for it in found if it.outcome.kind in ("rows", "tasks") and it.name not in read] + packed
        counts = Counter(name.partition("/")[0] for name in names)
        reason = "{:,} of its files may hold rows or recordings. Open that folder by its own path."
        return [Skipped(f"{name}/", reason.format(count), False) for name, count in counts.items()]

    def _read_top(self, subject: str, candidates: list[Candidate]) -> None:
        others = {}
        for candidate in candidates:
            if candidate.file_name not in TASK_FILES and starts_like_rows(candidate.blob):
                self.files.append(self._file(candidate.blob))
            else:
                others[candidate.blob.name] = candidate
        for found in convert_all((self.folder.root, "top", subject), list(others.values())):
            blob, outcome = others[found.name].blob, found.outcome
            # A file that has to hold rows becomes a config even if it is broken: it must fail, not vanish.
            is_expected = _stem(blob.name) in PUBLISHED or (subject and outcome.kind in ("broken", "empty"))
            is_cut_off = outcome.kind == "broken" and is_lines_name(blob.name) and "UTF-16" not in outcome.detail
            if outcome.kind == "tasks":
                self._tasks.append(found)
            elif outcome.kind == "broken" and (is_expected or is_cut_off):
                self.files.append(self._file(blob, problem=outcome.detail))
            elif outcome.kind == "rows" or (is_expected and is_lines_name(blob.name)):
                self.files.append(self._file(unpacked(blob), blob, needs_sizes=outcome.needs_sizes))
            elif not _NOT_DATA.search(found.name.rpartition("/")[2]):
                self._skip(found)

    def _read_below(self, depth: int) -> None:
        places, root = list(_walk(self.folder, depth)), self.folder.root
        tasks = [it for place in places for it in _candidates([place], TASK_FILES) if place.path != "data"]
        found = convert_all((root, "tasks"), tasks)
        taken = {it.name.rpartition("/")[0] for it in found if it.outcome.kind in ("tasks", "broken")}
        if depth > 1:
            free = [it for it in places if it.path != "data" and taken.isdisjoint(_with_parents(it.path))]
            others = [it for it in _candidates(free) if it.file_name not in TASK_FILES]
            self.skipped += [Skipped(it.blob.name, _IN_SUBFOLDER) for it in others if is_packed_name(it.file_name)]
            found += convert_all((root, "others"), [it for it in others if not is_packed_name(it.file_name)])
        # A task whose file is broken counts as a broken row of the run beside it.
        layouts = {it.name.rpartition("/")[2]: it.outcome.detail for it in found if it.outcome.kind == "tasks"}
        for it in found:
            if it.outcome.kind == "broken" and it.outcome.size and (name := it.name.rpartition("/")[2]) in layouts:
                it.outcome.kind, it.outcome.detail = "tasks", layouts[name]
            if it.outcome.kind == "tasks":
                self._tasks.append(it)
            elif depth > 1:
                self._skip(it)

    def _skip(self, found: Converted) -> None:
        kind, detail = found.outcome.kind, found.outcome.detail
        reason = {
            "rows": _IN_SUBFOLDER,
            "empty": "it is empty.",
            "repeat": f"it repeats what the task folders of a {detail} run hold, and those are read instead.",
        }.get(kind, detail.partition(": ")[2] or detail or _UNKNOWN_LAYOUT)
        if found.name.endswith("/meta.json"):
            reason, kind = "its task has no result.json, so it has not ended.", "records"
        self.skipped.append(Skipped(found.name, reason, kind not in ("repeat", "other")))

    def _drop_merged(self) -> None:
        """A file that holds all the others' rows again would double them."""
        total = sum(file.size for file in self.files)
        for file in self.files[:] if len(self.files) > 1 else []:
            is_as_large = abs(2 * file.size - total) <= len(self.files) and (len(self.files) > 2 or file.config == ALL)
            others = [other for other in self.files if other is not file] if is_as_large else []
            if others and _lengths([file]) == _lengths(others):
                self.files.remove(file)
                self.skipped.append(
                    Skipped(file.blob.name, "it holds the other files' rows again. Open it by its own path.")
                )
            elif file.config == ALL:
                raise DataError(
                    f'{file.label} may repeat the rows of the files beside it, and "{ALL}" means all of them together. '
                    "Open it by its own path, rename it, or move it away."
                )

    def _finish(self) -> None:
        configs: dict[str, list[Converted]] = defaultdict(list)
        for task in self._tasks:
            is_own = is_lines_name(task.name) and task.name.rpartition("/")[2] not in TASK_FILES
            configs[_stem(task.name) if is_own and task.name.count("/") <= 1 else task.outcome.detail].append(task)
        self.files += [self._converted_file(config, tasks) for config, tasks in configs.items()]
        firsts: dict[str, DataFile] = {}
        for file in self.files:
            if (first := firsts.setdefault(file.config, file)) is not file:
                raise DataError(f'{first.label} and {file.label} would both be config "{file.config}". Rename one.')
        if not self.files and shards_in(self.folder):
            raise NotFoundError(
                f"{self.folder.root} has an export's shards without its {MANIFEST}. Copy that there too."
            )
        if not self.files:
            reasons = " ".join(map(str, sorted(self.skipped, key=lambda it: not it.may_be_data)[:3]))
            raise NotFoundError(
                f"{self.folder.root} has no .jsonl or .json file of rows or recordings. "
                f"{reasons or f'Name the folder that holds them. We know {KNOWN_LAYOUTS}.'}"
            )

    def _converted_file(self, config: str, tasks: list[Converted]) -> DataFile:
        blob = tasks[0].rows
        if any(task.rows != blob for task in tasks) or sum(task.outcome.size for task in tasks) != blob.size:

            def write(path: Path) -> None:
                with path.open("wb") as file:
                    for task in tasks:
                        task.copy_to(file)

            stamp = fingerprint([(task.name, task.outcome.stamp) for task in tasks])
            blob = local_blob(cached_file("configs", (self.folder.root, config), stamp, write))
        version = fingerprint([(task.name, task.outcome.stamp) for task in tasks])
        needs_sizes = any(task.outcome.needs_sizes for task in tasks) or self.coordinates in NEEDS_SIZE
        scope = Scope(self.folder.root, config, self.allowed)
        return DataFile(config, blob, f"{self.folder.root} ({config})", version, scope, self.coordinates, needs_sizes)

    def _file(self, rows: Blob, own: Blob | None = None, needs_sizes: bool = False, problem: str = "") -> DataFile:
        """`own` is the file in the folder, where `rows` is its unpacked copy."""
        own = own or rows
        scope = Scope(self.folder.root, _stem(own.name), self.allowed)
        needs_sizes |= self.coordinates in NEEDS_SIZE
        return DataFile(scope.config, rows, own.label, version_of(own), scope, self.coordinates, needs_sizes, problem)


_UNKNOWN_LAYOUT = f"it is intact, but in a layout that we don't know. We know {KNOWN_LAYOUTS}."
_IN_SUBFOLDER = "rows are read only at the top and in data/. Open its folder by its own path."


def _candidates(places: list[Place], names: set[str] | None = None) -> Iterator[Candidate]:
    for place in places:
        for name in place.files:
            is_wanted = name in names if names else ROWS_FILE.match(name)
            if is_wanted and (blob := place.folder.blob(place.reference(name))):
                yield Candidate(place, blob)


def _walk(folder: Folder, depth: int) -> Iterator[Place]:
    """The folders below the top, without those that hold screenshots or code."""
    paths, count = [(name, 1) for name in reversed(folder.list().folders)], 0
    while paths:
        path, level = paths.pop()
        if _NOT_TASKS.fullmatch(path.rpartition("/")[2]):
            continue
        if (count := count + 1) > _MAX_FOLDERS:
            raise DataError(f"{folder.root} has more than the limit of {_MAX_FOLDERS:,} folders. Name one inside it.")
        listing = folder.list(path)
        yield Place(folder, path, listing.files)
        paths += [(f"{path}/{name}", level + 1) for name in reversed(listing.folders) if level < depth]


def _with_parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _stem(name: str) -> str:
    named = ROWS_FILE.match(name.rpartition("/")[2])
    return named["stem"] if named else name


def _lengths(files: list[DataFile]) -> Counter[int]:
    return Counter(span.end - span.start for file in files for span in file.spans())
