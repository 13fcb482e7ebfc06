"""Logs stored as tables: CSV, TSV, Excel and Parquet."""

import csv
import io
import math
import re
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_path
from fastexcel import FastExcelError

from sinew.conf.errors import UserError
from sinew.conf.robot import Robot
from sinew.datamodules.logs.columns import TIMES, has_names, parse_header, pick_columns, plain
from sinew.datamodules.logs.recording import NotALog, Recording, on_one_clock

SEPARATORS = ",;\t| "
EMPTY = ["", "na", "n/a", "#n/a", "null", "none"]
ENCODINGS = ["utf_8", "utf_16", "utf_32", "latin_1"]
TITLE_LINES = 50  # how far down the header may stand


def read_text(file: Path, robot: Robot) -> list[Recording]:
    return _read_cells(str(from_path(file, cp_isolation=ENCODINGS, threshold=math.inf).best()).encode(), robot)


def read_excel(file: Path, robot: Robot) -> list[Recording]:
    """Its first sheet."""
    try:
        sheet = pl.read_excel(file, has_header=False, infer_schema_length=0, raise_if_empty=False)
    except FastExcelError:
        raise UserError("it is not a whole Excel workbook.") from None
    return _read_cells(sheet.write_csv(include_header=False).encode(), robot)


def _read_cells(content: bytes, robot: Robot) -> list[Recording]:
    with io.TextIOWrapper(io.BytesIO(content), encoding="utf-8") as text:
        head = list(islice(text, TITLE_LINES))
        line_end = "\r" if text.newlines == "\r" else "\n"
    splits = [(row, mark, _cells(line, mark)) for row, line in enumerate(head) for mark in SEPARATORS]
    row, separator, headers = max(splits, key=lambda split: len(_wanted(split[2], robot)), default=(0, ",", []))
    wanted = _wanted(headers, robot)
    _time_header(list(wanted), robot)
    # Data starts at the first line with a digit, which passes over a row of units.
    start = next((line for line in range(row + 1, len(head)) if re.search(r"\d", head[line])), row + 1)

    def cells(kind: type[pl.DataType]) -> pl.LazyFrame:
        table = pl.scan_csv(
            content,
            separator=separator,
            has_header=False,
            skip_lines=start,
            eol_char=line_end,
            schema={str(index): kind if index in wanted.values() else pl.String for index in range(len(headers))},
            truncate_ragged_lines=True,
            missing_columns="insert",
        )
        return table.select(pl.nth(index).alias(header) for header, index in wanted.items())

    try:
        table = cells(pl.Float64).collect()
    except pl.exceptions.ComputeError:  # some cell is not a plain number
        table = _numbers(cells(pl.String), first_line=start + 1)
    return _recordings(table, robot)


def read_parquet(file: Path, robot: Robot) -> list[Recording]:
    table = pl.scan_parquet(file, glob=False)
    wanted = list(_wanted(table.collect_schema().names(), robot))
    _time_header(wanted, robot)
    table = table.select(pl.selectors.by_name(wanted))
    seconds = (pl.selectors.datetime() - pl.selectors.datetime().min()).dt.total_nanoseconds() / 1e9
    return _recordings(table.with_columns(seconds).cast(pl.Float64).collect(), robot)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()].rstrip("\n")], delimiter=separator), [])


def _wanted(headers: list[str], robot: Robot) -> dict[str, int]:
    """The position of each column that holds time or joint data."""
    wanted: dict[str, int] = {}
    for index, header in enumerate(headers):
        if (plain(header) in TIMES or parse_header(header, robot)) and wanted.setdefault(header, index) != index:
            raise UserError(f"it has two columns named '{header}'. Remove one.")
    return wanted


def _time_header(headers: list[str], robot: Robot) -> str:
    times = [header for header in headers if plain(header) in TIMES]
    if len(headers) - len(times) < min(4, len(robot.names)):  # prose and other tables match a name or two
        raise NotALog(f"it has no header with names such as '{robot.labels[0]}/position'.")
    if not times:
        raise UserError("it has no time column, so its rate is unknown. Add one named 'time', in seconds.")
    return min(times, key=lambda header: TIMES.index(plain(header)))


def _numbers(cells: pl.LazyFrame, first_line: int) -> pl.DataFrame:
    """Cells as a spreadsheet saves them: padded, with decimal commas, or marked as empty."""
    text = pl.all().str.strip_chars()
    number = text.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"]).cast(pl.Float64, strict=False)
    table = cells.select(number).collect(engine="streaming")
    doubtful = [column.name for column in table if column.has_nulls()]
    if doubtful:
        wrong = pl.any_horizontal(number.is_null() & ~text.str.to_lowercase().is_in(EMPTY))
        rows = cells.select(doubtful).select(wrong.arg_true().first()).collect(engine="streaming")
        if (row := rows.item()) is not None:
            for header, cell in cells.slice(row, 1).collect().row(0, named=True).items():
                if table[row, header] is None and (cell or "").strip().lower() not in EMPTY:
                    raise UserError(f"line {first_line + row} has '{cell}' under '{header}', which is not a number.")
    return table


def _recordings(table: pl.DataFrame, robot: Robot) -> list[Recording]:
    clock = _time_header(table.columns, robot)
    if not (timed := table[clock].is_finite().fill_null(False)).all():
        table = table.filter(timed)
    picked = pick_columns({column.name: int(column.is_finite().sum()) for column in table}, robot)
    # Columns are dropped as they are copied, so that a long log is never in memory twice.
    fields = {
        field: np.array([table.drop_in_place(header).to_numpy() for header in headers]).T
        for field, headers in picked.items()
    }
    return on_one_clock(table[clock].to_numpy(), fields, has_names(picked))
