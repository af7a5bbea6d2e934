"""Error rates by the language of the text."""

from modaudit.report.page import Section, render
from modaudit.report.slices import slice_views
from modaudit.results import Results


def build(results: Results) -> Section | None:
    views = slice_views(results, "language", ("fpr", "fnr", "auc"), panels=("fpr", "fnr"))
    if not views:
        return None
    body = render("languages.html", views=views)
    return Section("languages", "Languages", body, [v.drawing for v in views if v.drawing])
