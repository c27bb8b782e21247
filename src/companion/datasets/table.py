"""A reader's own table: the options, the target, and the columns that are not features."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from companion._errors import UsageError
from companion.datasets import formats, layout
from companion.datasets.cells import Column, tidy
from companion.datasets.report import Report, listed, quoted

Several = str | int | Iterable[str | int] | None

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row|no\.?|#|unnamed: \d+)|.*[a-z]I[dD]"
)


def _several(given: Several, whole: Iterable[str] = ()) -> list[str]:
    """The items of an option. Text is cut at its commas, unless it is one of `whole`."""
    if isinstance(given, str):
        given = [given] if tidy(given) in whole else given.split(",")
    items = given if isinstance(given, Iterable) else [] if given is None else [given]
    return [text for item in items if (text := tidy(str(item)))]


def _skipped(skip: Several, last: int) -> set[int]:
    lines: set[int] = set()
    for item in _several(skip):
        span = re.fullmatch(r"(\d+)(?: ?- ?(\d+))?", item)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= last:
            raise UsageError(f"`skip` takes lines from 1 to {last}, as in 1-3,7, not {item!r}")
        lines.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return lines


def _find(option: str, given: str, names: list[str]) -> str:
    """The column that `given` means: a name, a name in another case, or a position."""
    alike = [name for name in names if name.casefold() == given.casefold()]
    if given in names or len(alike) == 1:
        return given if given in names else alike[0]
    if re.fullmatch(r"-?\d+", given) and 1 <= abs(int(given)) <= len(names):
        return names[int(given) - (int(given) > 0)]
    close = get_close_matches(given, names, n=1)
    fix = f"did you mean {quoted(close[0])}?" if close else f"the columns are {listed(names)}"
    raise UsageError(
        f"`{option}` must be a column's name or its position from 1 to {len(names)}, not "
        f"{quoted(given)}; {fix}"
    )


def _names(written: list[str], target: str, report: Report) -> list[str]:
    """A distinct name for every column."""
    names = [name or f"column {j}" for j, name in enumerate(written, 1)]
    counts = Counter(names)
    if counts[target] > 1:
        raise UsageError(f"several columns are named {quoted(target)}; set `target` to a position")
    if twice := [name for name in counts if counts[name] > 1]:
        report.notes.append(f"Added the position to the repeated names {listed(twice)}.")
    return [f"{name} (column {j})" if counts[name] > 1 else name for j, name in enumerate(names, 1)]


def _identifies(name: str, values: pd.Series, first: bool, rows: int) -> bool:
    """Whether a column only tells the rows apart. `rows` counts the dropped ones too."""
    values = values.dropna()
    n, text = len(values), values.dtype != float
    if not text and (values % 1).any():
        return False
    if _ID_NAME.fullmatch(name):
        return 2 * values.nunique() > n
    if text:
        return n >= 10 and values.nunique() > 0.9 * n
    rising = values.is_monotonic_increasing and values.is_unique
    return first and n >= 10 and rising and values.iloc[0] >= 0 and values.iloc[-1] <= rows


def _convert(
    columns: list[Column], decimal: str | None, sep: str, match_case: bool, report: Report
) -> dict[str, np.ndarray]:
    """Each column as floats or labels. One column's decimal mark can settle another's."""
    seen = {mark for column in columns for mark in column.marks()} - {"?"}
    values, commas = {}, []
    for column in columns:
        if column.numeric:
            mark = decimal or column.decimal(seen, points_usual=sep not in (";", "excel"))
            values[column.name] = column.numbers(mark, report)
            commas += [column.name] * (mark == ",")
        else:
            values[column.name] = column.labels(match_case, report)
    if commas:
        report.notes.append(f"Took the comma as the decimal mark in {listed(commas)}.")
    if gaps := sorted({text for column in columns for text in column.texts[column.gaps]} - {""}):
        report.notes.append(f"Read {listed(gaps)} as missing.")
    return values


def read_table(
    path: str | os.PathLike[str],
    target: str | int | None = None,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip: Several = None,
    sheet: str | int | None = None,
    missing: Several = None,
    categorical: Several = None,
    drop: Several = None,
    keep: Several = None,
    match_case: bool = False,
    return_report: bool = False,
) -> Any:
    """Read a CSV, TSV, space-separated, Excel, ARFF or LIBSVM file as ``X, y``.

    The format comes from the content, not the name. Nothing is scaled, filled in or encoded,
    because doing that with all the rows would void a bound. The chapter
    :doc:`/book/use/your-data` goes on from here.

    Lines, columns and sheets are counted from 1. An option that takes several values takes a
    list, or text with commas between them.

    Parameters
    ----------
    path : str or path
    target : str or int, optional
        The name or position of the column to predict. By default, the last that is not empty.
    sep, decimal, encoding, header, skip, sheet : optional
        How the file is laid out. See :ref:`reader-options`.
    missing, categorical, drop, keep, match_case : optional
        What its cells and columns mean. See :ref:`reader-options`.
    return_report : bool
        Whether to return the report. If not, anything dropped is logged as a warning.

    Returns
    -------
    X : DataFrame
        Float and categorical columns, with NaN where a value is missing.
    y : ndarray
        The labels as written: integers, floats or text. Rows without one are dropped.
    report : Report
        Only with `return_report`.

    Raises
    ------
    ValueError
        If the file is damaged or can be read in two ways. The message names the cause, and the
        option that settles it.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = Path(folder, "trial.csv")
    ...     _ = file.write_text("id;dose;cured\\n7;0,5;no\\n8;n/a;no\\n9;1,25;yes\\n")
    ...     X, y, report = read_table(file, "cured", return_report=True)
    >>> X["dose"].tolist(), y.tolist(), list(report.dropped_columns)
    ([0.5, nan, 1.25], ['no', 'no', 'yes'], ['id'])
    """
    file = Path(os.path.expanduser(path))
    report, wanted = Report(file.name), "" if target is None else tidy(str(target))
    try:
        if decimal not in (None, ".", ","):
            raise UsageError(f"`decimal` must be '.' or ',', not {decimal!r}")
        if not isinstance(header, bool | None):
            raise UsageError(f"`header` must be true or false, not {header!r}; `skip` drops lines")
        cells, nominal, sep = _cells(
            file, wanted, sep, decimal, encoding, header, skip, sheet, report
        )
        if cells.empty:
            raise UsageError("there are no rows of data; check `path`, `header` and `skip`")
        written = [tidy(name) for name in cells.columns]
        cells.columns = names = _names(written, wanted, report)
        texts, dropped, kept = (
            {_find(option, item, names) for item in _several(given, names)}
            for option, given in (("categorical", categorical), ("drop", drop), ("keep", keep))
        )
        kept |= texts
        texts |= {names[j] for j in nominal}
        report.dropped_columns |= {name: "listed in `drop`" for name in names if name in dropped}
        gaps = _several(missing)

        def column(name: str) -> Column:
            return Column(name, cells[name], gaps, name in texts)

        left = [name for name in names if name not in dropped]
        used = (n for n in reversed(left) if written[names.index(n)] or not column(n).gaps.all())
        report.target = _find("target", wanted, names) if wanted else next(used, names[-1])
        if report.target in dropped:
            raise UsageError(f"the target {quoted(report.target)} is listed in `drop`")
        rows = len(cells)
        if report.format == "LIBSVM":
            if texts or gaps:
                raise UsageError("`categorical` and `missing` do not apply to a LIBSVM file")
            table = cells[left]
        else:
            # Rows with no target go first: they are often footnotes, which are not numbers.
            labels = column(report.target)
            cells = _with_target(cells, labels.gaps[labels.codes], report)
            values = _convert(list(map(column, left)), decimal, sep, match_case, report)
            table = pd.DataFrame(values, index=cells.index)
        table = _with_target(table, table[report.target].isna().to_numpy(), report)
        if written[0] == "" and any(written):  # as pandas and R save their index
            written[0] = "index"
        X = _features(table, dict(zip(names, written, strict=True)), kept, rows, report)
    except UsageError as error:
        raise UsageError(f"{file.name}: {error}") from None
    report.lines = table.index.to_numpy()
    y = table[report.target].to_numpy(copy=True)
    if y.dtype == float and not (y % 1).any() and abs(y).max() < 2**53:
        y = y.astype(int)
    if return_report:
        return X, y, report
    for sentence in report.losses():
        logging.getLogger("companion").warning("%s: %s", file.name, sentence)
    return X, y


def _cells(
    file: Path,
    target: str,
    sep: str | None,
    decimal: str | None,
    encoding: str | None,
    header: bool | None,
    skip: Several,
    sheet: str | int | None,
    report: Report,
) -> tuple[pd.DataFrame, list[int], str]:
    """The data cells by line, the columns declared as categories, and what separated them."""
    data = formats.content(file)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        rows = formats.excel(data, sheet, decimal, report)
        report.dropped_rows |= dict.fromkeys(_skipped(skip, len(rows)), "listed in `skip`")
        rows = {at: row for at, row in rows.items() if at not in report.dropped_rows}
        return layout.frame(rows, header, target, False, report), [], "excel"
    if sheet is not None:
        raise UsageError("`sheet` is set, but this is not an Excel workbook")
    lines = formats.decode(data, encoding, report) or ["\n"]
    for at in _skipped(skip, len(lines)):
        lines[at - 1], report.dropped_rows[at] = "\n", "listed in `skip`"
    if formats.is_arff(lines):
        return *formats.arff(lines, report), ","
    if not sep and formats.is_libsvm(lines):
        return formats.libsvm(lines, report), [], " "
    rows, sep = formats.delimited(lines, sep, report)
    return layout.frame(rows, header, target, sep == " ", report), [], sep


def _with_target(table: pd.DataFrame, absent: np.ndarray, report: Report) -> pd.DataFrame:
    if absent.all():
        raise UsageError(f"the target {quoted(report.target)} is empty; set `target`")
    report.dropped_rows |= dict.fromkeys(table.index[absent].tolist(), "no target")
    return table[~absent] if absent.any() else table


def _features(
    table: pd.DataFrame, written: dict[str, str], kept: set[str], rows: int, report: Report
) -> pd.DataFrame:
    """`table` without its target, its empty columns and its identifiers."""
    empty = table.columns[table.isna().all()]
    report.dropped_columns |= dict.fromkeys(empty, "empty")
    X = table.drop(columns=[report.target, *empty]).reset_index(drop=True)
    first = table.columns.drop(empty)[0] if X.shape[1] > 1 else None
    for name in X.columns if report.format != "LIBSVM" else ():
        if name not in kept and _identifies(written[name], X[name], name == first, rows):
            report.dropped_columns[name] = "an identifier or free text; `keep` keeps it"
        elif name not in kept and _ID_NAME.fullmatch(name) and not X[name].is_unique:
            report.notes.append(
                f"{quoted(name)} is named like an identifier but repeats, so it is kept. Rows "
                "that share a value may not be independent."
            )
    X = X.drop(columns=[name for name in report.dropped_columns if name in X])
    if X.columns.empty:
        raise UsageError(f"no feature is left beside the target. {' '.join(report.losses())}")
    return X.astype({name: "category" for name, kind in X.dtypes.items() if kind.kind != "f"})
