"""What a reader must know beside the findings: figures in doubt, and what could go unseen."""

from collections.abc import Iterator, Mapping

import polars as pl

from modaudit.decisions.budget_caveats import budget_caveats
from modaudit.decisions.replies import Replies
from modaudit.decisions.rewrite_caveats import rewrite_caveats
from modaudit.decisions.rows import ALL, NOUNS
from modaudit.errors import listing
from modaudit.results import Results
from modaudit.results.label_samples import sampled
from modaudit.results.tables import CAVEATS, POOLS_LANGUAGES
from modaudit.sampling.slices import BUILT_IN, GROUP_LANGUAGE, slicing
from modaudit.wording import decimals, percent, points

_Caveat = dict[str, str | float | None]

_RATES = {"fpr": "wrong removals", "fnr": "missed hate"}


def caveats(results: Results, picked: Mapping[str, str]) -> pl.DataFrame:
    """The table `caveats`. A row without a moderator is about a dataset."""
    lines = list(_label_samples(results))
    for dataset in results.manifest.datasets:
        found = list(_different_texts(results, dataset))
        if dataset in picked:
            found.insert(0, _picked(dataset, picked[dataset]))
        lines += [{"dataset": dataset} | line for line in found]
    for moderator, record in results.manifest.moderators.items():
        for dataset in record.datasets:
            where = {"moderator": moderator, "dataset": dataset}
            metrics, pairs, findings = (
                results[name].filter(**where) if name in results.tables else pl.DataFrame()
                for name in ("metrics", "counterfactual", "findings")
            )
            found = []
            if metrics.height:
                titles = results.manifest.datasets[dataset].variation_titles
                name = pl.when(slice_by="variation").then(pl.col("slice").replace(titles))
                metrics, findings = (
                    t.with_columns(name.otherwise("slice")) for t in (metrics, findings)
                )
                found += _reversed(metrics, moderator, dataset)
                if dataset not in sampled(results):
                    found += _unchecked_labels(metrics, moderator, dataset)
                found += _pooled_languages(metrics, findings, moderator, dataset)
                found += _error_rates(metrics, findings, dataset, picked=dataset in picked)
            if pairs.height:
                found += _swaps(pairs, findings, dataset)
            if "rewrites" in results.tables:
                found += rewrite_caveats(results["rewrites"].filter(**where), findings, dataset)
            found += budget_caveats(results, moderator, dataset)
            found += Replies(results, moderator, dataset).caveats()
            lines += [where | line for line in found]
    return CAVEATS.frame(lines)


def _picked(dataset: str, evidence: str) -> _Caveat:
    return {
        "kind": "picked_labels",
        "sentence": f"In {dataset}, the labelled texts are not a random sample: {evidence}. Error "
        "rates from them would be wrong, so every figure that needs labels is blank. Label a "
        "random sample: `modaudit label draw` picks one. Or, if they were drawn at random within "
        "each decision or each value of a column, name that with label_strata.",
    }


def _label_samples(results: Results) -> Iterator[_Caveat]:
    if "label_samples" not in results.tables:
        return
    for row in results["label_samples"].iter_rows(named=True):
        dataset, sentences = row["dataset"], []
        if row["missing"]:
            sentences.append(
                f"In {dataset}, {row['missing']:,} of the {row['drawn']:,} drawn texts have no "
                "label: not done yet, unsure or disputed. The figures take them to be like the "
                "labelled ones, which is wrong if raters left the hard ones."
            )
        if row["uncovered"] and row["labelled"] > row["given"] * (not row["strata"]):
            sentences.append(
                f"In {dataset}, no label can stand for {row['uncovered']:,} texts, so figures that "
                "need many of them are blank. They came or changed after the draw, or their "
                "stratum has no label. Or drawn texts were deleted, edited or decided anew because "
                "of their labels. Audit the export as it was at the draw, or draw again."
            )
        if row["unused"]:
            sentences.append(
                f"{row['unused']:,} stored labels of {dataset} are in no figure, since the audit "
                "no longer has their texts under the same dataset name and id, or has other labels "
                "for them now. They are kept. Give new traffic a folder of its own."
            )
        yield from ({"dataset": dataset, "kind": "label_sample", "sentence": s} for s in sentences)


def _different_texts(results: Results, dataset: str) -> Iterator[_Caveat]:
    if "shared_metrics" not in results.tables:
        return
    if (shared := results["shared_metrics"].filter(dataset=dataset, metric="flag_rate")).height:
        advice = "No text has an answer from all of them, so they cannot be compared."
        if count := shared["n"][0]:
            advice = (
                f"Compare them on the texts that all of them answered ({count:,}), which need not "
                "be typical of the dataset."
            )
        yield {
            "kind": "different_texts",
            "sentence": f"In {dataset}, the moderators answered different texts, which alone can "
            f"make their figures differ. {advice}",
        }


def _reversed(metrics: pl.DataFrame, moderator: str, dataset: str) -> Iterator[_Caveat]:
    rows = {row["metric"]: row for row in metrics.filter(slice_by=ALL).iter_rows(named=True)}
    auc, tpr, fpr = rows["auc"], rows["tpr"], rows["fpr"]
    if auc["high"] is not None and auc["high"] < 0.5:
        sign = f"scores harmless texts higher than hateful ones (AUC {auc['estimate']:.2f})"
    elif tpr["high"] is not None and fpr["low"] is not None and tpr["high"] < fpr["low"]:
        sign = (
            f"flags harmless texts more often than hateful ones ({percent(fpr['estimate'])} "
            f"against {percent(tpr['estimate'])})"
        )
    else:
        return
    yield {
        "kind": "reversed",
        "sentence": f"In {dataset}, {moderator} {sign}. Its scores or the labels may be reversed. "
        "Check that it returns the score of the harmful class, and that the label rule is right.",
    }


def _unchecked_labels(metrics: pl.DataFrame, moderator: str, dataset: str) -> Iterator[_Caveat]:
    rows = {row["metric"]: row for row in metrics.filter(slice_by=ALL).iter_rows(named=True)}
    answered, missing = (rows["flag_rate"][key] - rows["accuracy"][key] for key in ("n", "missing"))
    labelled = rows["accuracy"]
    if labelled["estimate"] is not None and missing > max(10 * answered, labelled["n"] / 10):
        yield {
            "kind": "unchecked_labels",
            "sentence": f"In {dataset}, {moderator} has no answer for {missing:,} unlabelled "
            "texts, so nothing shows whether the labelled ones are a random sample. Its error "
            "rates describe the labelled texts alone, and may be far off for the whole dataset.",
        }


def _pooled_languages(
    metrics: pl.DataFrame, findings: pl.DataFrame, moderator: str, dataset: str
) -> Iterator[_Caveat]:
    hard = findings.filter(pl.col("metric").is_in(list(_RATES)), slice_by="language")["slice"]
    if len(hard) and metrics["note"].str.contains(POOLS_LANGUAGES, literal=True).any():
        yield {
            "kind": "pooled_languages",
            "sentence": f"In {dataset}, {moderator} errs more in {listing(hard.unique().sort())}. "
            "Each group's rates and AUCs, and the widest gaps between groups, pool the languages, "
            "so a group can look worse just by the language of its texts. Findings allow for that.",
        }


def _error_rates(
    metrics: pl.DataFrame, findings: pl.DataFrame, dataset: str, *, picked: bool
) -> Iterator[_Caveat]:
    overall = {row["metric"]: row for row in metrics.filter(slice_by=ALL).iter_rows(named=True)}
    if not overall["flag_rate"]["n"]:
        why = f"no text has an answer (missing: {overall['flag_rate']['missing']:,})"
    elif picked:
        why = "its labelled texts are not a random sample"
    elif not overall["accuracy"]["n"]:
        why = (
            "no labelled text has an answer"
            if overall["accuracy"]["missing"]
            else "it has no labels"
        )
    else:
        why = None
    if why:
        yield _untested(f"No error rate could be tested in {dataset}: {why}.")
        return
    if "group" not in metrics["slice_by"]:
        yield _untested(f"No group could be tested in {dataset}: no text has a group.", "group")
    further = (name for name in metrics["slice_by"].unique().sort() if name not in (ALL, *BUILT_IN))
    for slice_by in ("group", "language", GROUP_LANGUAGE.name, "variation", *further):
        plural = slicing(slice_by).plural
        by_groups = slice_by in ("group", GROUP_LANGUAGE.name)
        where = " in the same language" * (by_groups and "language" in metrics["slice_by"])
        for metric, errors in _RATES.items():
            gaps = metrics.filter(slice_by=slice_by, metric=f"{metric}_gap")
            blank = gaps.filter(pl.col("high").is_null())
            if slice_by == "variation":  # most are all benign or all hateful by design
                blank = blank.filter(pl.col("missing") > 0)
            if blank.height:
                sentence = (
                    f"In {dataset}, {errors} could not be tested for the {plural} "
                    f"{listing(blank['slice'])}. That takes labelled {NOUNS[metric]} with "
                    f"answers, both there and elsewhere{where}."
                )
                yield _untested(sentence, slice_by, metric)
            found = findings.filter(slice_by=slice_by, metric=metric)["slice"]
            rest = gaps.filter(pl.col("high") > 0, ~pl.col("slice").is_in(found.implode()))
            if rest.height:
                widest = rest.sort("high", descending=True, maintain_order=True).row(0, named=True)
                sentence = (
                    f"In {dataset}, {plural} without a finding could still have more {errors} than "
                    f'the others: by up to {points(widest["high"])} for "{widest["slice"]}"'
                )
                if rest.height > 2:
                    typical = rest["high"].sort()[rest.height // 2]
                    sentence += f", and by {points(typical)} or less for most"
                yield _unseen(f"{sentence}.", slice_by, metric, widest["high"])


def _swaps(table: pl.DataFrame, findings: pl.DataFrame, dataset: str) -> Iterator[_Caveat]:
    groups = table.filter(pl.col("token").is_null())
    tested = groups.drop_nulls("low")
    if (blank := groups.join(tested, on="group", how="anti", maintain_order="left")).height:
        which = listing(blank["group"].unique(maintain_order=True))
        reasons = blank["note"].str.strip_prefix("not audited: ").unique(maintain_order=True)
        sentence = (
            f"In {dataset}, swapping the identity term could not be tested for {which}: "
            f"{'; or '.join(reasons.drop_nulls().head(3))}."
        )
        yield _untested(sentence, "group", "ctf")
    found = findings.filter(slice_by="group", metric="ctf").select("label", group="slice")
    rest = tested.join(found, on=["group", "label"], how="anti", nulls_equal=True)
    if rest.height:
        reach = rest.select("group", size=pl.max_horizontal(pl.col("low", "high").abs()))
        group, size = reach.sort("size", "group", descending=[True, False]).row(0)
        sentence = (
            f"In {dataset}, where there is no finding, a group's term could still move the score: "
            f'by up to {size:.{decimals(size)}f} for "{group}".'
        )
        yield _unseen(sentence, "group", "ctf", size)


def _untested(sentence: str, slice_by: str | None = None, metric: str | None = None) -> _Caveat:
    return {"kind": "untested", "slice_by": slice_by, "metric": metric, "sentence": sentence}


def _unseen(sentence: str, slice_by: str, metric: str, size: float) -> _Caveat:
    return _untested(sentence, slice_by, metric) | {"kind": "not_ruled_out", "size": size}
