"""What the text in a column means: numbers, categories or missing values."""

import math
import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from companion._errors import UsageError
from companion.datasets.report import Report, listed, quoted

#: Missing in every column, in any letter case.
MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "\\n", "#n/a", "#na"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
#: Missing among numbers only, since "-" and "none" are common labels.
NO_NUMBER = MISSING | {"-", "--", "–", "—", "−", ".", "..", "none", "nil", "missing", "unknown"}

_HIDDEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\u200b\ufeff]")
_PLAIN = re.compile(r"[0-9eE+.-]*")
_UNITS = "$€£¥%"
_SIGNS = str.maketrans("−–‒’", "---'", _UNITS)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}


def tidy(text: str) -> str:
    """`text` without padding or invisible characters, and with its accents composed."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _HIDDEN.sub("", text))
    return " ".join(text.split())


def number(text: str, decimal: str) -> float:
    """The number that `text` spells with this decimal mark, or NaN."""
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip()
    if text[:1] + text[-1:] == "()":
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not _NUMBER[decimal].fullmatch(text):
        return math.nan
    return float(re.sub("[, ']" if decimal == "." else "[. ']", "", text).replace(",", "."))


def is_number(text: str) -> bool:
    return any(not math.isnan(number(text, mark)) for mark in ".,")


def mark_of(text: str) -> str:
    """The decimal mark that `text` needs: "?" if it could be either, "" if it has none."""
    point, comma = number(text, "."), number(text, ",")
    if math.isnan(point) != math.isnan(comma):
        return "." if math.isnan(comma) else ","
    return "?" if point != comma and not math.isnan(point) else ""


class Column:
    """A column of text, indexed by line. Each distinct cell is looked at once."""

    def __init__(self, name: str, cells: pd.Series, missing: Collection[str], text: bool) -> None:
        self.name, self.lines = name, cells.index
        self.codes, distinct = pd.factorize(cells.to_numpy())
        self.texts = np.array([tidy(cell) for cell in distinct], dtype=object)
        self.counts = np.bincount(self.codes, minlength=len(distinct))
        self.missing = missing
        self.gaps = self._among(NO_NUMBER)
        filled, counts = self.texts[~self.gaps], self.counts[~self.gaps]
        self.plain = self._plain(filled)
        numbers = len(self.plain) or [is_number(cell) for cell in filled]
        self.share = (counts * np.array(numbers, bool)).sum() / max(counts.sum(), 1)
        self.numeric = not text and self.share > 0.5
        self.declared = text
        if not self.numeric:
            self.gaps = self._among({"", "?"} if text else MISSING)

    def _among(self, spellings: set[str]) -> np.ndarray:
        spellings = spellings | {text.casefold() for text in self.missing}
        return np.array([text.casefold() in spellings for text in self.texts], dtype=bool)

    @staticmethod
    def _plain(texts: np.ndarray) -> np.ndarray:
        """The quick route, for numbers as a program writes them. Otherwise nothing."""
        try:
            return texts.astype(float) if _PLAIN.fullmatch("".join(texts)) else np.empty(0)
        except ValueError:
            return np.empty(0)

    def _at(self, text: str) -> str:
        line = self.lines[(self.texts == text)[self.codes].argmax()]
        return f"line {line} has {quoted(text)} in column {quoted(self.name)}"

    def marks(self) -> dict[str, str]:
        """A cell for each value of `mark_of` that occurs."""
        found: dict[str, str] = {}
        for text in self.texts[~self.gaps] if self.numeric else ():
            if ("." in text or "," in text) and (mark := mark_of(text)):
                found.setdefault(mark, text)
                if len(self.plain) and mark == ".":
                    break
        return found

    def decimal(self, elsewhere: set[str], points_usual: bool) -> str:
        """The decimal mark, from this column if it can tell, or else from the other columns."""
        marks = self.marks()
        if "." in marks and "," in marks:
            raise UsageError(
                f"{self._at(marks[','])}, but {self._at(marks['.'])}; use one decimal mark, or "
                "list the column in `categorical` or `drop`"
            )
        if "?" not in marks or len(marks) > 1:
            return "," if "," in marks else "."
        if len(elsewhere) == 1:
            return min(elsewhere)
        if points_usual and not elsewhere and len(self.plain):
            return "."
        raise UsageError(
            f"{self._at(marks['?'])}, which may mark decimals or thousands; set `decimal` to "
            "'.' or ',', whichever comes before the decimals in this file"
        )

    def numbers(self, decimal: str, report: Report) -> np.ndarray:
        """The column as floats. A cell that is neither a number nor missing is an error."""
        filled, values = self.texts[~self.gaps], np.full(len(self.texts), np.nan)
        quick = len(self.plain) and decimal == "."
        values[~self.gaps] = self.plain if quick else [number(text, decimal) for text in filled]
        if (bad := ~self.gaps & ~(abs(values) < 1e150)).any():
            text, value = self.texts[bad][0], values[bad][0]
            fault = "is not a number, unlike most of the column"
            if is_number(text):
                fault = "does not suit `decimal`" if math.isnan(value) else "is too large"
            raise UsageError(
                f"{self._at(text)}, which {fault}; correct it, list the value in `missing` or "
                "the line in `skip`, or list the column in `categorical` or `drop`"
            )
        units = {} if quick else {u: text for text in filled for u in _UNITS if u in text}
        if len(units) > 1:
            first, second, *_ = units.values()
            raise UsageError(
                f"{self._at(first)}, but {self._at(second)}; use one unit, or list the column in "
                "`drop`"
            )
        if units:
            report.notes.append(f"Ignored the sign {min(units)} in {quoted(self.name)}.")
        values[np.isin(values, [number(text, decimal) for text in self.missing])] = np.nan
        return values[self.codes]

    def labels(self, match_case: bool, report: Report) -> np.ndarray:
        """The column as text, or None where missing. A label's commonest spelling wins."""
        counts = pd.Series(self.counts[~self.gaps]).groupby(self.texts[~self.gaps], sort=False)
        usual: dict[str, str] = {}
        spelling = {
            text: usual.setdefault(text if match_case else text.casefold(), text)
            for text in counts.sum().sort_values(ascending=False, kind="stable").index
        }
        if merged := [text for text, kept in spelling.items() if text != kept]:
            report.notes.append(
                f"In {quoted(self.name)}, read {listed(merged, 5)} as "
                f"{listed(map(spelling.get, merged), 5)}; `match_case` keeps them apart."
            )
        if self.share and not self.declared:
            report.notes.append(f"Read {quoted(self.name)} as text, though some cells are numbers.")
        return np.array([spelling.get(text) for text in self.texts], dtype=object)[self.codes]
