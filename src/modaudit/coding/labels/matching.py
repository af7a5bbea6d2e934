"""Which drawn text a row of a sheet means, after a spreadsheet has changed its cells."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from unicodedata import normalize

from modaudit.coding.labels.protocol import Labelling
from modaudit.coding.labels.store import Text
from modaudit.errors import InputError, listing

_EXACT_DIGITS = 15  # a spreadsheet's numbers keep no more
_SHORTENED_FROM = 10**11  # to a form such as 1.23457E+11, or E+011 in LibreOffice
_COMPARED = 10_000  # characters; Excel cuts long texts off
_NUMBER = re.compile(r"[+-]?(\d{1,40})(?:[.,](\d{0,40}))?([eE][+-]?0?\d\d?)?", re.ASCII)
_DATE = re.compile(r"(\d{1,4}|[A-Za-z]{3})([-/.](\d{1,4}|[A-Za-z]{3})){1,2}( 00:00:00)?")
_VALUE = re.compile(r"[\d\s.,:/%$€£()+-]+(E[+-]\d+| ?[AP]M)?")
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[?!]?|Err:\d+")
_NEVER_A_NUMBER = re.compile(rf"0\d+|\d{{{_EXACT_DIGITS},}}[1-9]0*")


class Matcher:
    def __init__(self, labelling: Labelling, dataset: str | None, ids: Iterable[str]) -> None:
        """`ids` are all of the sheet's, which show whether a spreadsheet made numbers of them."""
        labelling.check_dataset(dataset)
        self._where = f"{labelling.folder}" + f' from "{dataset}"' * (dataset is not None)
        self._in_use = set(labelling.texts)
        self._is_intact = any(map(_NEVER_A_NUMBER.fullmatch, ids))
        self._wording = cache(lambda text: _plain(labelling.store.wording(text)))
        texts = [text for text in labelling.store.texts.values() if dataset in (None, text.dataset)]
        self._by_id: dict[str, list[Text]] = defaultdict(list)
        for text in texts:
            self._by_id[_bare(text.item_id)].append(text)
        self._numbers = sorted((_value(key), key) for key in self._by_id if _NUMBER.fullmatch(key))
        self._dates = [text for text in texts if _DATE.fullmatch(text.item_id)]

    def find(self, item_id: str | None, wording: str | None) -> list[Text]:
        """One text, or several that read the same and that the row cannot tell apart."""
        if not item_id:
            raise InputError('There is a label but no id. Restore the cell in "item_id".')
        exact = self._by_id.get(item_id := _bare(item_id), [])
        is_whole = (exact and self._is_intact) or _NEVER_A_NUMBER.fullmatch(item_id)
        near = self._as_number(item_id)
        found = exact if is_whole else exact + near
        if wording:
            cell = _plain(wording)
            dates = self._dates if _DATE.fullmatch(item_id) else []
            same = [t for t in exact if self._wording(t) == cell]
            same = same or [t for t in near + dates if self._wording(t) == cell]
            same = same or [t for t in found if _may_be(cell, self._wording(t))]
            if found and not same:
                raise InputError(
                    f"The text is not the one that was drawn as {listing([item_id])}. Is the sheet "
                    "from another folder, or was one column sorted alone? If the text was only "
                    "edited, clear its cell."
                )
            found = same
        if not found:
            raise InputError(
                f"{listing([item_id])} was not drawn in {self._where}, and a label for a text that "
                "was picked another way would bias the estimates. Remove the row, or check that "
                "the sheet is this folder's."
            )
        if len(set(map(self._wording, found))) > 1:
            datasets = sorted({text.dataset for text in found})
            hint = f", or choose with --dataset among {listing(datasets)}" * (len(datasets) > 1)
            raise InputError(
                f"{listing([item_id])} fits {len(set(found))} drawn texts. Keep the columns "
                f'"item_id" and "text" as they were exported{hint}.'
            )
        found = list(dict.fromkeys(found))
        return [text for text in found if text in self._in_use] or found

    def _as_number(self, cell: str) -> list[Text]:
        """The texts whose id a spreadsheet could have shown as this number."""
        if not (parts := _NUMBER.fullmatch(cell)):
            return []
        value, digits = _value(cell), len(parts[1] + (parts[2] or ""))
        lost = len(str(abs(int(value)))) - min(digits, _EXACT_DIGITS)
        margin = 10**lost - 1 if lost > 0 and value >= _SHORTENED_FROM else 0
        start = bisect_left(self._numbers, value - margin, key=lambda pair: pair[0])
        end = bisect_right(self._numbers, value + margin, key=lambda pair: pair[0])
        return [text for _, key in self._numbers[start:end] for text in self._by_id[key]]


def _bare(item_id: str) -> str:
    return item_id.strip().removeprefix("'")


def _value(number: str) -> Fraction:
    return Fraction(number.replace(",", "."))


def _plain(text: str) -> str:
    return " ".join(normalize("NFC", text).split()).lstrip("' ")[:_COMPARED]


def _may_be(cell: str, text: str) -> bool:
    """Whether a spreadsheet could have made `cell` of `text`."""
    if _FORMULA_ERROR.fullmatch(cell):
        return text.startswith(("=", "+", "-", "@"))
    if all(_VALUE.fullmatch(part) or _DATE.fullmatch(part) for part in (cell, text)):
        return True
    # An encoding that lacks a character writes a question mark.
    is_lossy = cell.count("?") + cell.count("\ufffd") > text.count("?")
    dropped = r"[^a-z0-9]" if is_lossy else r"[\W_]"
    ours, theirs = (re.sub(dropped, "", part.casefold())[: _COMPARED // 4] for part in (text, cell))
    return ours == theirs and (is_lossy or bool(ours))
