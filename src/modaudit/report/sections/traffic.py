"""What a label sample says of a platform's traffic: in sentences, counts and shares."""

from collections.abc import Callable
from math import ceil, floor, log10

from modaudit.report.lookup import Row, filled, metric_lines
from modaudit.report.page import Section, render
from modaudit.results import DatasetRecord, Results
from modaudit.results.label_samples import sampled
from modaudit.results.tables import ALL_ALIKE, HIDDEN_LABELS
from modaudit.status import NOT_DRAWN
from modaudit.wording import percent

SHARES = ("precision", "tpr", "prevalence_passed")
_COUNTED = {
    "hateful_passed": "hateful texts stayed up",
    "hateful_flagged": "hateful texts were flagged",
    "benign_flagged": "harmless texts were wrongly flagged",
    "hateful_unanswered": "hateful texts got no answer",
}


def build(results: Results) -> Section | None:
    if not (views := samples(results)):
        return None
    body = render("traffic.html", views=views, shares=SHARES)
    return Section("traffic", "What the labels show", body)


def samples(results: Results) -> list[Row]:
    """A view for each dataset whose figures come from a label sample."""
    return [_view(results, row) for row in sampled(results).values()]


def _view(results: Results, sample: Row) -> Row:
    dataset = sample["dataset"]
    lines = metric_lines(results["metrics"].filter(dataset=dataset, slice_by="all"))
    counts = results["counts"].filter(dataset=dataset, slice_by="all", unit="texts")
    for line in lines:
        own = counts.filter(moderator=line["moderator"]).drop_nulls("estimate").to_dicts()
        own.sort(key=lambda row: list(_COUNTED).index(row["metric"]))
        line["counts"] = [f"{_count(row, _COUNTED[row['metric']])}." for row in own]
        answers = results["answers"].filter(moderator=line["moderator"], dataset=dataset)
        if unanswered := sample["texts"] - answers["ok"][0]:
            line["counts"].append(
                f"Texts without its answer: {unanswered:,}. They are in none of its rates."
            )
    record = results.manifest.datasets[dataset]
    return {
        "dataset": dataset,
        "lines": lines,
        "weighted": record.weighted,
        "has_counts": counts.height > 0,
        "prevalence": _prevalence(lines[0]["cells"]["prevalence"], dataset, record.weighted),
        "basis": basis(sample, record),
        "agreement": agreement(results, dataset),
    }


def basis(sample: Row, record: DatasetRecord) -> str:
    """A row of `label_samples` in words."""
    if not sample["labelled"]:
        return f"None of the {sample['drawn']:,} drawn texts has a label yet."
    sources = []
    if sample["draws"]:
        sources.append(f"{sample['labelled'] - sample['given']:,} labels drawn with known chances")
    if sample["given"]:
        how = f"drawn in {sample['strata']:,} strata" if sample["strata"] else "given with the data"
        sources.append(f"{sample['given']:,} labels {how}")
    texts = f"{sample['texts']:,} texts"
    if left_out := record.dropped.get(NOT_DRAWN):
        texts = f"{sample['texts'] + left_out:,} texts, through a sample of {sample['texts']:,},"
    return (
        f"Estimated for all {texts} from {' and '.join(sources)}. "
        f"Of those, {sample['hateful']:,} say hateful."
    )


def _prevalence(row: Row, dataset: str, weighted: bool) -> str:
    if row["estimate"] is None:
        return f"How much of {dataset} is hateful cannot be estimated: {row['note']}."
    estimate, low, high = (_share(row[key]) for key in ("estimate", "low", "high"))
    what = f"{dataset}, by weight," if weighted else f"the texts in {dataset}"
    hateful = f"of {what} {'is' if weighted else 'are'} hateful"
    if low == high:
        return f"{estimate} {hateful}."
    if not row["estimate"]:
        return f"Up to {high} {hateful}, though the sample holds no hate."
    return f"About {estimate} {hateful} ({low} to {high})."


def _share(value: float) -> str:
    return f"{value:.1%}" if 0.001 <= value < 0.1 else percent(value)


def _count(row: Row, what: str) -> str:
    """To two digits, with bounds rounded outwards."""
    estimate, low, high = (round(row[key], 6) for key in ("estimate", "low", "high"))
    if low == high:
        return f"{estimate:,.0f} {what}"
    if estimate == 0:
        return f"Up to {_rounded(high, ceil):,} {what}, though the sample holds none"
    about, least, most = _rounded(estimate, round), _rounded(low, floor), _rounded(high, ceil)
    return f"About {about:,} {what} ({least:,} to {most:,})"


def _rounded(value: float, how: Callable[[float], int]) -> int:
    unit: int = 10 ** max(floor(log10(max(value, 1))) - 1, 0)
    return how(value / unit) * unit


def agreement(results: Results, dataset: str) -> str | None:
    """Among the raters of a label sample."""
    if (table := filled(results, "label_agreement", dataset=dataset)) is None:
        return None
    if not (row := table.row(0, named=True))["n"]:
        return f"No agreement yet: {row['note']}." if row["note"] == HIDDEN_LABELS else None
    found = f"The raters agree on {percent(row['observed'])} of {row['n']:,} shared texts"
    if row["kappa"] is not None:
        name = "Krippendorff's alpha" if "alpha" in row["statistic"] else "Cohen's kappa"
        found += f"; {name} is {row['kappa']:.2f} ({row['low']:.2f} to {row['high']:.2f})"
    is_plain = row["note"] in (None, ALL_ALIKE)
    return f"{found}." if is_plain else f"{found}. Note: {row['note']}."
