"""From the bytes of a file to rows of cells, one function for each format."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from companion._errors import UsageError
from companion.datasets.cells import is_number, mark_of, tidy
from companion.datasets.report import Report, listed, quoted

#: The cells of each line, by line number.
Rows = dict[int, list[str]]

#: In order of preference, when two fit a file equally well.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
FORMATS = "CSV, TSV, Excel, ARFF or LIBSVM"
_UNPACK: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_ARFF_WORD = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


def _room(needed: float, what: str) -> None:
    if needed > (free := psutil.virtual_memory().available):
        raise UsageError(
            f"{what} would take about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free; "
            "save fewer rows or columns to another file"
        )


def content(path: Path) -> bytes:
    """The bytes of a file, unpacked if it is compressed."""
    try:
        _room(path.stat().st_size, "the file")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{error.strerror}, at {path.absolute()}; check `path`") from None
    for magic, module in _UNPACK.items():
        if data.startswith(magic):
            try:
                data = module.decompress(data)
            except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error):
                raise UsageError("the compressed file is damaged; fetch it again") from None
    _room(20 * len(data), "reading the file")  # each cell becomes a Python string
    return data


def guess_encoding(data: bytes) -> str:
    """The likeliest encoding of a text file. Decoding with it fails if there is no safe guess."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if abs(even - odd) > len(data[:400]) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError:
        # Windows-1252 decodes nearly anything. Many accents, or a long run, are another script,
        # and accents that are valid UTF-8 are a damaged file.
        valid = data.decode("utf-8", "ignore")
        western = len(valid) >= 0.75 * len(data) and not re.search(rb"[\x80-\xff]{4}", data)
        if western and valid.isascii():
            return "cp1252"
    return "utf-8"


def decode(data: bytes, encoding: str | None, report: Report) -> list[str]:
    """The lines of a text file."""
    if not encoding:
        encoding = guess_encoding(data)
        if encoding == "cp1252":
            report.notes.append("Read the text as Windows-1252; `encoding` chooses another.")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise UsageError(f"unknown `encoding` {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UsageError(
            f"line {line} is not {encoding} text; set `encoding`, for example to cp1251 or "
            f"shift_jis, or save the table as {FORMATS}"
        ) from None
    text = text.lstrip("\ufeff").rstrip("\x1a")
    foreign = r"""\s*(\{\s*["']|\[\s*[\[{]|<\?xml|<!doctype|<html|<table|%PDF)"""
    if re.match(foreign, text, re.I) or len(re.findall("[\x01-\x08]", text[:2000])) > 5:
        raise UsageError(f"this is not a table; save it as {FORMATS}")
    return list(io.StringIO(text, newline=None))


def _split(lines: list[str], sep: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    if sep == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader, start = csv.reader(lines, delimiter=sep, skipinitialspace=True), 1
    try:
        for row in reader:
            # A quote that is never closed swallows the rows below it.
            if strict and reader.line_num > start:
                inside = [line for cell in row for line in cell.split("\n")[1:]]
                whole = "".join(lines[start - 1 : reader.line_num])
                width = max(len(row), lines[start - 1].count(sep) + 1)
                rows = sep != " " and any(line.count(sep) >= max(width - 1, 2) for line in inside)
                if rows or whole.count('"') % 2:
                    raise csv.Error
            yield start, row
            start = reader.line_num + 1
    except csv.Error:
        if strict:
            raise UsageError(
                f"line {start} opens a quotation mark that does not close, or has a huge cell; "
                "correct it, or list the line in `skip`"
            ) from None


def _fit(lines: list[str], sep: str) -> float:
    """High if `sep` cuts the lines evenly, into cells with no other separator left in them."""
    rows = [row for _, row in _split(lines, sep)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = (widths.most_common(1) or [(0, 0)])[0]
    cells = [cell.strip() for row in rows if len(row) == width for cell in row[:40]]
    clean = [not re.search(r"[\t;|,]|\d +[-\d]|  ", cell) or is_number(cell) for cell in cells]
    return count * (0.1 + float(np.mean(clean))) if clean else 0.0


def delimited(lines: list[str], sep: str | None, report: Report) -> tuple[Rows, str]:
    """The rows of a text table, and its separator."""
    if told := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.I):
        sep, lines = sep or told[1], ["\n", *lines[1:]]
        report.dropped_rows[1] = "names the separator"
    if not sep:
        sample = list(islice((line for line in lines if line.strip() and line[0] != "#"), 100))
        sep = max(SEPARATORS.values(), key=lambda sep: _fit(sample or lines[:100], sep))
    sep = (SEPARATORS | {"\\t": "\t", "whitespace": " "}).get(sep.lower(), sep)
    if len(sep) != 1 or sep in '"\r\n':
        raise UsageError(f"`sep` must be one character or one of {listed(SEPARATORS)}")
    name = next((f"{name}s" for name, mark in SEPARATORS.items() if mark == sep), repr(sep))
    report.format = f"text separated by {name}"
    return dict(_split(lines, sep, strict=True)), sep


def excel(data: bytes, sheet: str | int | None, decimal: str | None, report: Report) -> Rows:
    """The rows of one sheet. Without `sheet`, only one may look like a table."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            sheets = pd.read_excel(
                io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False
            )
    except Exception:  # each engine fails in its own ways
        raise UsageError(
            f"this is not a readable Excel workbook; unpack it, or save it as {FORMATS}"
        ) from None
    names = list(sheets)
    if sheet is None:
        tables = [name for name in names if sheets[name].shape[1] > 1 and len(sheets[name]) > 2]
        if len(tables) > 1:
            raise UsageError(f"several sheets hold a table; set `sheet` to one of {listed(tables)}")
        name = (tables or [max(names, key=lambda name: sheets[name].size)])[0]
    else:
        known = {str(i): name for i, name in enumerate(names, 1)}
        known |= {name.casefold(): name for name in names}
        if (name := known.get(str(sheet).casefold())) is None:
            raise UsageError(f"no sheet {sheet!r}; set `sheet` to one of {listed(names)}")
    report.format = f"Excel, sheet {quoted(name)}"
    if others := [other for other in names if other != name and sheets[other].size]:
        report.notes.append(f"Did not read the sheets {listed(others)}; `sheet` chooses one.")

    def text(cell: Any) -> str:
        if not isinstance(cell, float):
            return str(cell)
        # A stored 1.234 is never a thousand, and a fourth decimal says so.
        return (str(cell) + "0" * (mark_of(str(cell)) == "?")).replace(".", decimal or ".")

    return {i: list(map(text, row)) for i, row in enumerate(sheets[name].to_numpy(), 1)}


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in lines if line.strip()[:1] not in ("", "%")), "")
    return first.lstrip().lower().startswith(("@relation", "@attribute"))


def _unquoted(word: str) -> str:
    word = word.strip()
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if re.fullmatch(_ARFF_WORD, word) else word


def _arff_cells(text: str) -> list[str]:
    if not re.search("['\"%]", text):
        return text.split("," if "," in text else None)
    text = re.sub(rf"({_ARFF_WORD})|\s%.*", r"\1", text)
    return [_unquoted(w) for w in re.findall(rf"((?:{_ARFF_WORD}|[^,])*),", text + ",")]


def arff(lines: list[str], report: Report) -> tuple[pd.DataFrame, list[int]]:
    """The cells of an ARFF file, and the positions of its nominal columns.

    SciPy's reader refuses string attributes, sparse rows and accented values.
    """
    report.format = "ARFF"
    names: list[str] = []
    levels, rows, started = {}, {}, False
    for at, line in enumerate(map(str.strip, lines), 1):
        if not line or line[0] == "%" or line.lower().startswith("@relation"):
            continue
        if not started:
            started = line.lower().startswith("@data")
            found = re.match(rf"@attribute\s+({_ARFF_WORD}|[^\s{{]+)\s*(?:\{{(.*)\}})?", line, re.I)
            if not (found or started):
                raise UsageError(f"line {at} is neither @attribute nor @data; correct it")
            if found:
                if found[2]:
                    levels[len(names)] = [tidy(level) for level in _arff_cells(found[2])]
                names.append(_unquoted(found[1]))
            continue
        if line[0] == "{":  # a sparse row leaves out zeros and first levels
            row = [levels.get(j, ["0"])[0] for j in range(len(names))]
            for j, cell in re.findall(rf"(\d+)\s+({_ARFF_WORD}|[^,}}]+)", line):
                row[int(j) : int(j) + 1] = [_unquoted(cell)]
        else:
            row = _arff_cells(line)
        if len(row) != len(names):
            raise UsageError(
                f"line {at} has {len(row)} cells for {len(names)} attributes; correct it, or "
                "list the line in `skip`"
            )
        rows[at] = row
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    for j, declared in levels.items():
        if extra := sorted(set(map(tidy, cells.iloc[:, j].unique())) - {"?", *declared}):
            report.notes.append(f"{quoted(names[j])} holds undeclared values: {listed(extra)}.")
    return cells, list(levels)


def is_libsvm(lines: list[str]) -> bool:
    sample = list(islice(filter(None, (line.split("#")[0].strip() for line in lines)), 20))
    pairs = re.compile(r"[-+−\d.,eE]+(\s+qid:\d+)?(\s+\d+:[^\s:]+)+")
    labels = sum(map(is_number, sample))  # a row of zeros is its label alone
    return 2 * sum(bool(pairs.fullmatch(line)) for line in sample) > len(sample) - labels


def libsvm(lines: list[str], report: Report) -> pd.DataFrame:
    """The numbers of a LIBSVM file, with its label last."""
    from sklearn.datasets import load_svmlight_file

    def parse(text: str) -> Any:
        return load_svmlight_file(io.BytesIO(text.replace("−", "-").encode()), zero_based=True)

    report.format = "LIBSVM"
    kept = {at: line for at, line in enumerate(lines, 1) if line.split("#")[0].strip()}
    try:
        X, y = parse("".join(kept.values()))
    except (ValueError, OverflowError):
        for at, line in kept.items():
            try:
                parse(line)
            except (ValueError, OverflowError):
                raise UsageError(
                    f"line {at} is not one label followed by index:value pairs in rising order; "
                    "correct it, or list the line in `skip`"
                ) from None
        raise
    first = int(0 not in X.indices)
    _room(32.0 * X.shape[0] * X.shape[1], f"{X.shape[0]:,} rows of {X.shape[1]:,} features")
    values = np.column_stack([X[:, first:].toarray(), y])
    if (huge := (abs(values) >= 1e150).any(axis=1)).any():
        at = list(kept)[huge.argmax()]
        raise UsageError(f"line {at} has too large a number; correct it, or list it in `skip`")
    names = [*(f"feature {j}" for j in range(first, X.shape[1])), "label"]
    return pd.DataFrame(values, index=list(kept), columns=names)
