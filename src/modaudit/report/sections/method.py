"""How each moderator was asked, what became of the texts, and how the figures were made."""

from modaudit.report.lookup import filled
from modaudit.report.page import Section, render
from modaudit.results import Results


def build(results: Results) -> Section:
    table = filled(results, "answers")
    answers = [] if table is None else table.to_dicts()
    body = render("method.html", manifest=results.manifest, answers=answers)
    return Section("method", "Method", body)
