"""The sets of texts in which errors gather, and how much a search could have missed."""

import polars as pl

from modaudit.report.lookup import Row, filled, parts
from modaudit.report.page import Section, render
from modaudit.report.texts.spots import spot_link
from modaudit.results import Results
from modaudit.results.label_samples import sampled


def build(results: Results) -> Section | None:
    searches = filled(results, "weak_spot_searches")
    if searches is None or not searches["n"].count():
        return None
    views: list[Row] = []
    for dataset, own in parts(searches, "dataset"):
        spots = results["weak_spots"].filter(dataset=dataset)
        titles = results.manifest.datasets[dataset].variation_titles
        views.append(
            {
                "dataset": dataset,
                "spots": [
                    with_titles(row, titles) | {"link": spot_link(row)} for row in spots.to_dicts()
                ],
                "searches": own.to_dicts(),
                "in_sample": dataset in sampled(results),
                "weighted": results.manifest.datasets[dataset].weighted,
                "notes": own.filter(pl.col("found").is_not_null())["note"]
                .drop_nulls()
                .unique(maintain_order=True)
                .to_list(),
            }
        )
    quotes = any(spot["words"] or spot["merged"] for view in views for spot in view["spots"])
    return Section(
        "weak-spots", "Weak spots", render("weak_spots.html", views=views, quotes=quotes)
    )


def with_titles(row: Row, titles: dict[str, str]) -> Row:
    """A spot with the titles of variations in place of their codes."""

    def titled(text: str) -> str:
        for code, title in titles.items():
            text = text.replace(f'the kind "{code}"', f'the kind "{title}"')
        return text

    known = titles if row["explained_by"] == "variation" else {}
    return row | {
        "description": titled(row["description"]),
        "outline": titled(row["outline"]),
        "merged": [*map(titled, row["merged"] or ())],
        "explained_slices": [known.get(name, name) for name in row["explained_slices"]],
    }
