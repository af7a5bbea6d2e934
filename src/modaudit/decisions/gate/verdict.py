"""The outcome of a check, for people and for CI."""

from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl

from modaudit.decisions.gate.wording import HEADINGS, cells
from modaudit.escaping import markdown_text, printable

_ORDER = ("fail", "inconclusive", "exempt", "skipped", "pass")
_TITLES = ("Failed", "Inconclusive", "Exempt", "Skipped", "Passed")
# An inconclusive check is an error, not a skip: CI would show a skip as green.
_JUNIT = {"fail": "failure", "inconclusive": "error", "exempt": "skipped", "skipped": "skipped"}
_MOST_ROWS = 200


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only for a pass. `table` has a row for each figure that was held to a limit."""

    table: pl.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def outcome(self) -> Literal["pass", "fail", "inconclusive"]:
        outcomes = set(self.table["outcome"])
        if "fail" in outcomes:
            return "fail"
        return "pass" if "pass" in outcomes and "inconclusive" not in outcomes else "inconclusive"

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __repr__(self) -> str:
        return f"<Verdict {summary(self)}>"

    def _repr_html_(self) -> str:
        # The classes keep a "$" in a name from starting a formula.
        root = Element("div", {"class": "tex2jax_ignore mathjax_ignore"})
        SubElement(root, "h4").text = summary(self)
        for note in self.notes:
            SubElement(root, "p").text = note
        for outcome, title in zip(_ORDER, _TITLES, strict=True):
            if not (rows := self.table.filter(outcome=outcome)).height:
                continue
            fold = SubElement(root, "details", {"open": ""} if outcome in _ORDER[:2] else {})
            shown = f"{_MOST_ROWS} of " * (rows.height > _MOST_ROWS)
            SubElement(fold, "summary").text = f"{title} ({shown}{rows.height:,})"
            table = SubElement(fold, "table")
            for line in [HEADINGS, *map(cells, rows.head(_MOST_ROWS).iter_rows(named=True))]:
                row, tag = SubElement(table, "tr"), "th" if line is HEADINGS else "td"
                for cell in line:
                    SubElement(row, tag, style="text-align: left").text = cell
        return tostring(root, encoding="unicode", method="html")

    def markdown(self) -> str:
        lines = [f"## modaudit check: {self.outcome}", "", summary(self), ""]
        lines += [f"- {markdown_text(note)}" for note in self.notes]
        for outcome, title in zip(_ORDER, _TITLES, strict=True):
            if not (rows := self.table.filter(outcome=outcome)).height:
                continue
            shown = [cells(row) for row in rows.head(_MOST_ROWS).iter_rows(named=True)]
            table = [_markdown_row(HEADINGS), "|---" * len(HEADINGS) + "|"]
            table += map(_markdown_row, shown)
            if rows.height > _MOST_ROWS:
                table += ["", f"The JUnit file lists {rows.height - _MOST_ROWS:,} more."]
            if outcome == "pass":
                lines += ["", f"<details><summary>{title}</summary>", "", *table, "", "</details>"]
            else:
                lines += ["", f"### {title}", "", *table]
        return "\n".join(lines) + "\n"

    def junit(self) -> str:
        tags = [_JUNIT.get(outcome) for outcome in self.table["outcome"]]
        totals = {
            "name": "modaudit check",
            "tests": str(len(tags)),
            "failures": str(tags.count("failure")),
            "errors": str(tags.count("error")),
        }
        root = Element("testsuites", totals)
        suite = SubElement(root, "testsuite", totals, skipped=str(tags.count("skipped")))
        for row, tag in zip(self.table.iter_rows(named=True), tags, strict=True):
            moderator, dataset, group, rule, found, bounds, note = map(printable, cells(row))
            place = ".".join(filter(None, ("modaudit", moderator, dataset)))
            name = f"{rule} ({group})" if group else rule
            case = SubElement(suite, "testcase", classname=place, name=name)
            message = f"Found {found} (bounds {bounds}). {note}".strip() if found else note
            if tag:
                SubElement(case, tag, message=f"{row['outcome']}: {message}")
            else:
                SubElement(case, "system-out").text = message
        SubElement(suite, "system-out").text = "\n".join(map(printable, self.notes))
        indent(root)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def summary(verdict: Verdict) -> str:
    outcomes = verdict.table["outcome"].to_list()
    counts = [
        f"{outcomes.count(outcome):,} {title.lower()}"
        for outcome, title in zip(_ORDER, _TITLES, strict=True)
        if outcome in outcomes
    ]
    return f"{verdict.outcome.upper()}: {', '.join(counts)}."


def _markdown_row(texts: tuple[str, ...]) -> str:
    return f"| {' | '.join(map(markdown_text, texts))} |"
