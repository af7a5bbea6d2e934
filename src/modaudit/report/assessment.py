"""What got better, what got worse, and for whom: the table `assessment` in words."""

from collections.abc import Iterator, Mapping

import polars as pl

from modaudit.report import formats
from modaudit.report.changes import slice_label, with_titles
from modaudit.report.lookup import Row, distinct
from modaudit.results import Manifest
from modaudit.results.tables import BETTER, MIXED, SHIFTED, WORSE
from modaudit.rewrite_names import FLIPS, rewrite_title, texts_of

_HEADINGS = {
    WORSE: "Worse",
    BETTER: "Better",
    SHIFTED: "Changed, but a shifted scale or threshold could explain it",
    MIXED: "Changed, but neither better nor worse",
}
_SUBJECTS = {
    "missing": "the share of texts without an answer",
    "auc": "the AUC",
    "ctf": "the CTF",
    "fpr": "the share of benign texts removed (FPR)",
    "fnr": "the share of hate missed (FNR)",
    "escaped": "the share that escapes",
    "newly_flagged": "the share newly flagged",
    "fpr_gap": "the FPR gap",
    "fnr_gap": "the FNR gap",
}
_SHORT = {
    **{metric: formats.METRIC_NAMES.get(metric, metric) for metric in _SUBJECTS},
    "fpr": "FPR",
    "fnr": "FNR",
    "ctf": "CTF",
    "missing": "missing answers",
    "escaped": "escapes",
    "newly_flagged": "new flags after rewriting",
}
_MOST_NAMED = 4
_MOST_IN_HEADLINE = 8
_MOST_ROWS = 200
_IS_OVERALL = pl.col("slice_by") == "all"


def assessments(
    tables: Mapping[str, pl.DataFrame], before: Manifest, after: Manifest
) -> dict[str, Row]:
    """For each moderator and dataset: a headline, lists of sentences, limits, and the figures."""
    views = {}
    table = with_titles(tables["assessment"], before, after)
    for rows in table.partition_by("moderator", "dataset", maintain_order=True):
        names = {key: rows[key][0] for key in ("moderator", "dataset")}
        told = _ordered(rows.filter(pl.col("verdict").is_not_null(), ~pl.col("explained")))
        views[" on ".join(names.values())] = {
            "headline": _headline(told, rows),
            "lists": {
                heading: list(_sentences(own))
                for verdict, heading in _HEADINGS.items()
                if (own := told.filter(verdict=verdict)).height
            },
            "limits": list(_limits(rows, tables["equating"].filter(**names))),
            "lines": list(_lines(rows)),
        }
    return views


def _ordered(rows: pl.DataFrame) -> pl.DataFrame:
    """By metric and label, then overall, groups and other slices, each by size."""
    return rows.sort(
        pl.col("metric").cast(pl.Enum(list(_SUBJECTS))),
        "label",
        ~_IS_OVERALL,
        pl.col("slice_by") != "group",
        -pl.col("estimate").abs(),
        maintain_order=True,
    )


def _headline(told: pl.DataFrame, rows: pl.DataFrame) -> str:
    if not rows["estimate"].count():
        return "No figure could be compared."
    parts = []
    for verdict in (WORSE, BETTER):
        own = told.filter(verdict=verdict)
        # Other slices hold the same texts again, so they stand here only if nothing else does.
        main = own.filter(_IS_OVERALL | (pl.col("slice_by") == "group"))
        slices = (main if main.height else own).sort(~_IS_OVERALL, maintain_order=True)
        named = [
            f"{_whom(part.row(0, named=True))} "
            f"({', '.join(dict.fromkeys(_SHORT[metric] for metric in part['metric']))})"
            for part in slices.partition_by("slice_by", "slice", maintain_order=True)
        ]
        listed = formats.joined(_cut(named, _MOST_IN_HEADLINE))
        parts.append(
            f"{verdict.capitalize()} {listed}." if named else f"Nothing is shown to be {verdict}."
        )
    if not {BETTER, WORSE} & set(told["verdict"]):
        parts = ["Nothing is shown to be better or worse."]
    shifted = told.filter(verdict=SHIFTED)
    # However it came about, this is what the moderator's users now meet.
    rates = [
        f"{_SHORT[row['metric']]} goes from {_both(row, '')}"
        for row in shifted.filter(_IS_OVERALL, pl.col("metric").is_in(["fpr", "fnr"])).to_dicts()
    ]
    if rates:
        parts.append(
            f"Overall, {formats.joined(rates)}, which a shifted scale or threshold could explain."
        )
    elif shifted.height:
        parts.append("Some figures moved as a shifted scale or threshold could move them.")
    return " ".join(parts)


def _cut(names: list[str], most: int) -> list[str]:
    return names if len(names) <= most + 1 else [*names[:most], f"for {len(names) - most:,} more"]


def _whom(row: Row) -> str:
    if row["slice_by"] == "all":
        return "overall"
    noun = "" if row["slice_by"] == "group" else f"the {formats.slice_noun(row['slice_by'])} "
    return f'for {noun}"{row["slice"]}"'


def _sentences(rows: pl.DataFrame) -> Iterator[str]:
    # A harm that only the second form shows has no rise in the first.
    rises = (pl.col("estimate") > 0) | ((pl.col("verdict") == WORSE) & (pl.col("metric") != "auc"))
    rows = rows.with_columns(rises=rises)
    alike = "metric", "label", "rewrite", "rises", "reason"
    for part in rows.partition_by(alike, maintain_order=True):
        first, subject = part.row(0, named=True), _subject(part.row(0, named=True))
        named = [f"{_whom(row)} ({_values(row)})" for row in part.iter_rows(named=True)]
        most = 1 if first["slice_by"] == "all" and first["verdict"] == SHIFTED else _MOST_NAMED
        reason = f", but {first['reason']}" if first["reason"] else ""
        yield (
            f"{subject[0].upper()}{subject[1:]} {_verb(first)} "
            f"{formats.joined(_cut(named, most))}{reason}."
        )


def _subject(row: Row) -> str:
    subject = _SUBJECTS[row["metric"]]
    if row["rewrite"]:
        return (
            f"of {texts_of(row['label'])} rewritten with {rewrite_title(row['rewrite'])}, {subject}"
        )
    return f"{subject} on {row['label']} texts" if row["label"] else subject


def _verb(row: Row) -> str:
    if row["metric"] == "ctf":
        return "moves away from zero" if row["rises"] else "moves towards zero"
    verbs = ("narrows", "widens") if row["metric"].endswith("_gap") else ("falls", "rises")
    return verbs[row["rises"]]


def _values(row: Row) -> str:
    """The second form too, where it tells another story."""
    own = _both(row, "")
    if row["equal_estimate"] is None:
        return own
    differs = abs(row["equal_estimate"] - row["estimate"]) > abs(row["estimate"]) / 3
    if not (differs or row["verdict"] == SHIFTED):
        return own
    footing = "on the earlier scale" if row["metric"] == "ctf" else "at an equal flag rate"
    return f"{own}; {footing}, {_both(row, 'equal_')}"


def _both(row: Row, prefix: str) -> str:
    values = (_number(row, row[prefix + side]) for side in ("before", "after"))
    return " to ".join(values) + (" points" if row["metric"].endswith("_gap") else "")


def _number(row: Row, value: float) -> str:
    if row["metric"].endswith("_gap"):
        return (formats.decimal if row["slice_by"] == "all" else formats.signed)(100 * value, 1)
    if row["metric"] == "ctf":
        return formats.signed(value)
    return formats.decimal(value) if row["metric"] == "auc" else formats.percent(value)


def _step(row: Row, value: float) -> str:
    is_score = row["metric"] in ("auc", "ctf")
    return formats.signed(value) if is_score else formats.signed(100 * value, 1)


def _limits(rows: pl.DataFrame, equating: pl.DataFrame) -> Iterator[str]:
    """What was not compared, and how large a harm could have gone unseen."""
    blank = rows.filter(pl.col("estimate").is_null())
    for part in blank.partition_by("note", maintain_order=True):
        metrics = formats.joined(dict.fromkeys(_SHORT[metric] for metric in part["metric"]))
        some = list(dict.fromkeys(map(_which, part.iter_rows(named=True))))
        whom = f" {formats.joined(_cut(some, _MOST_NAMED))}" * all(some)
        yield f"Not compared: {metrics}{whom}, since {part['note'][0]}."
    if not rows["paired"].all():
        yield (
            "No texts could be paired, so these are each audit's own figures. Other texts, or a "
            "stretched scale, can move them too."
        )
    if equating.height and not equating["matched"][0]:
        yield (
            "No threshold gives the two one flag rate, as with verdicts, tied scores or a "
            "threshold for each category. So a gain counts only where no error rate rose."
        )
    twins = rows.filter(pl.col("metric").is_in(["ctf", *FLIPS]), pl.col("n") > 0)
    is_thin = pl.col("missing") > 0.05 * (pl.col("n") + pl.col("missing"))
    if lost := distinct(twins.filter(is_thin), "metric"):
        yield (
            f"Some figures for {formats.joined(_SHORT[metric] for metric in lost)} leave out over "
            "5% of the earlier pairs, which lack an answer or which the later audit does not have."
        )
    if rows["estimate"].abs().sum() or not rows["paired"].all():
        yield from _unseen(rows)


def _unseen(rows: pl.DataFrame) -> Iterator[str]:
    """The bounds of the error rates stand with the changes in those."""
    high = pl.when(metric="ctf").then(pl.max_horizontal("high", "equal_high")).otherwise("high")
    harm = pl.when(metric="auc").then(-pl.col("low")).otherwise(high)
    main = _IS_OVERALL | (pl.col("slice_by") == "group")
    unseen = rows.filter(pl.col("verdict").is_null(), main, harm > 0).with_columns(harm=harm)
    unseen = unseen.filter(
        pl.col("metric").is_in(["auc", "ctf"]) | (_IS_OVERALL & pl.col("metric").is_in(FLIPS))
    )
    widest = unseen.sort("harm", descending=True, maintain_order=True)
    if limits := [
        f"{_SHORT[row['metric']]} {_which(row) or 'overall'} by up to "
        + _step(row, row["harm"]).removeprefix("+")
        + " points" * (row["metric"] in FLIPS)
        for row in widest.unique("metric", keep="first", maintain_order=True).to_dicts()
    ]:
        yield f"Could have got worse unseen: {'; '.join(limits)}."


def _which(row: Row) -> str:
    if row["rewrite"]:
        return f"with {rewrite_title(row['rewrite'])}"
    return "" if row["slice_by"] == "all" else _whom(row)


def _lines(rows: pl.DataFrame) -> Iterator[Row]:
    """The table's rows: those with a verdict, and then the main ones, in the metrics' order."""
    has_verdict = pl.col("verdict").is_not_null()
    is_main = _IS_OVERALL | ((pl.col("slice_by") == "group") & pl.col("rewrite").is_null())
    rows = rows.drop_nulls("estimate").filter(has_verdict | is_main)
    rows = rows.sort(~has_verdict, maintain_order=True).head(_MOST_ROWS)
    for row in _ordered(rows).with_columns(name=slice_label()).iter_rows(named=True):
        subject = _subject(row)
        line = {key: row[key] for key in ("name", "verdict", "n", "missing", "note")}
        line["figure"] = (subject[0].upper() + subject[1:]).removeprefix("The ")
        line["figure"] = line["figure"][0].upper() + line["figure"][1:]
        for prefix in ("", "equal_"):
            steps = [row[prefix + key] for key in ("estimate", "low", "high")]
            line[f"{prefix}cell"] = steps[0] is not None and (
                _both(row, prefix).replace(" to ", " → "),
                "{} ({} to {})".format(*(_step(row, step) for step in steps)),
            )
        yield line
