"""Runs the benchmarks: `python -m benchmarks [DATA] [--only NAME ...]`.

Each module of `benchmarks.suites` has a `run(data)` that yields its results.
"""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks import measure, suites
from benchmarks.measure import HEADER, scratch
from tests.support.synthetic import NAME, build_dataset, published_size


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description="Times webtraj beside its peers.")
    parser.add_argument("data", nargs="?", type=Path, help="a dataset's folder; synthetic data when left out")
    parser.add_argument("--scale", type=float, default=0.1, help="the synthetic data's share of the published size")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=measure.repeats, help="the median of this many runs counts")
    options = parser.parse_args()
    measure.repeats = options.repeats
    with scratch() as folder:
        data = options.data or build_dataset(folder / NAME, published_size(options.scale)).folder
        print(HEADER)
        for name in options.only:
            for result in import_module(f"benchmarks.suites.{name}").run(data.resolve()):
                print(result, flush=True)


if __name__ == "__main__":
    main()
