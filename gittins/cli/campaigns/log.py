"""Downloading the decision log, a page at a time."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any

from gittins._base.csv_files import csv_output
from gittins._base.files import check_not_a_database, replacing
from gittins.cli.campaigns.actions import add_service_action, connect
from gittins.results.log import MAX_LOG_ROWS, LogRow

_PARQUET_TYPES: dict[Any, str] = {float: "float64", int: "int32", bool: "bool"}  # the rest are text


def add_actions(actions: Any) -> None:
    parser = add_service_action(actions, "log sweets --output log.parquet", _log)
    parser.add_argument("--output", "-o", type=Path, help="a .csv or .parquet file; by default CSV on standard output")
    parser.add_argument("--after", metavar="CURSOR", help="only what was decided since the download that printed it")


def _log(options: Namespace) -> None:
    """Download a campaign's decisions, with their propensities and their rewards so far."""
    from tqdm import tqdm

    if options.output:
        check_not_a_database(options.output)
    with connect(options) as client:
        page, count = client.log(options.name, options.after, limit=MAX_LOG_ROWS), 0

        def pages() -> Iterator[list[LogRow]]:
            nonlocal page, count
            with tqdm(unit=" decisions", leave=False, disable=None if options.output else True) as progress:
                while True:
                    yield page.rows
                    count += len(page.rows)
                    progress.update(len(page.rows))
                    if page.next is None:
                        return
                    page = client.log(options.name, page.next, limit=MAX_LOG_ROWS)

        is_parquet = options.output and options.output.suffix.lower() in (".parquet", ".pq")
        (_write_parquet if is_parquet else _write_csv)(pages(), options.output)
    print(f"gittins: wrote {count:,} decisions; --after {page.cursor} gives later ones", file=sys.stderr)


def _write_csv(pages: Iterator[list[LogRow]], path: Path | None) -> None:
    from gittins.results import log_csv

    with csv_output(path) as output:
        output.write(log_csv.HEADER)
        output.writelines(map(log_csv.csv_lines, pages))


def _write_parquet(pages: Iterator[list[LogRow]], path: Path) -> None:
    import orjson
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema({field.name: _PARQUET_TYPES.get(field.type, "string") for field in fields(LogRow)})
    with replacing(path) as draft, pyarrow.parquet.ParquetWriter(draft, schema, compression="zstd") as writer:
        for rows in pages:
            columns = {name: list(map(attrgetter(name), rows)) for name in schema.names}
            columns["context"] = list(map(orjson.dumps, columns["context"]))
            writer.write_table(pyarrow.table(columns, schema=schema))
