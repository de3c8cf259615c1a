import sys

from webtraj.cli.options import Config, Data, Json
from webtraj.cli.printing import print_result


def stats(data: Data, config: Config = None, as_json: Json = False) -> None:
    """Count rows, episodes, steps, masks and actions from the files themselves."""
    from webtraj.catalog.card import card_report
    from webtraj.catalog.statistics import statistics_of, statistics_text
    from webtraj.catalog.tables import open_catalog

    catalog = open_catalog(data, config).require_whole()
    counts = statistics_of(catalog)
    print_result(counts, as_json, statistics_text)
    if report := card_report(catalog.source.root, counts):
        print(f"\n{report}", file=sys.stderr if as_json else sys.stdout)
