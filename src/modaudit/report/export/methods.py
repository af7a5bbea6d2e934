"""A paper's methods. Each sentence rests on the results, not on what the settings asked for."""

from collections.abc import Iterator

import polars as pl

from modaudit.report.export.document import Value, sentence
from modaudit.report.export.notes import dataset_notes, run_notes
from modaudit.report.formats import joined, score_source, threshold
from modaudit.report.lookup import caveats, distinct, filled, parts
from modaudit.report.sections.traffic import agreement
from modaudit.results import ModeratorRecord, Results, RuleRecord
from modaudit.results.label_samples import sampled
from modaudit.rewrite_names import FLIPS
from modaudit.status import NOT_DRAWN, Status

_SOURCE = 'Hartmann et al., "Lost in Moderation", CHI 2025'
_MISSING = [status.value for status in Status if status not in (Status.OK, Status.NOT_NEEDED)]


def paragraphs(results: Results) -> list[tuple[str, str]]:
    manifest = results.manifest
    version = f"modaudit {manifest.packages.get('modaudit', '')}".strip()
    opening = (
        f"We audited {joined(list(manifest.moderators))} from outside with {version} (method "
        f"version {manifest.method_version}, seed {manifest.seed}), which builds on the method of "
        f"{_SOURCE}."
    )
    moderators = [s for name in manifest.moderators for s in _moderator(results, name)]
    data = [s for name in manifest.datasets for s in _dataset(results, name)]
    credits = [
        f"Dataset {name}: {record.credit or 'the authors must add its source and licence.'}"
        for name, record in manifest.datasets.items()
    ]
    found = {
        "Moderators": [opening, *moderators, *run_notes(manifest)],
        "Data": data,
        "Analysis": [*_rates(results), *_tests(results), *_swaps(results), *_causes(results)],
        "Data credits": credits,
    }
    return [(heading, " ".join(said)) for heading, said in found.items() if said]


def _moderator(results: Results, name: str) -> Iterator[str]:
    record = results.manifest.moderators[name]
    title = record.title or record.kind
    what = "; ".join([title] * all(title not in model for model in record.models) + record.models)
    if record.kind == "recorded":
        yield f"The answers of {name} were read from a file, and not asked for in this audit."
    else:
        yield f"The answers of {name} ({what}) {_dates(record)}."
    answers = filled(results, "answers", moderator=name) if "metrics" in results.tables else None
    if answers is not None and not answers["ok"].sum():
        yield "It answered no text."
        return
    by_rule: dict[str, list[str]] = {}
    for dataset, rule in record.rules.items():
        by_rule.setdefault(_rule(rule), []).append(dataset)
    for words, datasets in by_rule.items():
        where = f"In {joined(datasets)}, we" if len(by_rule) > 1 else "We"
        yield f"{where} counted a text as flagged {words}."
    if answers is not None:
        yield from _answers(answers, allocated=record.allocation is not None)
    yield from caveats(results, "declined", "noise", moderator=name)


def _dates(record: ModeratorRecord) -> str:
    if not (record.first_answer and record.last_answer):
        return "have no known date"
    first, last = record.first_answer.date(), record.last_answer.date()
    return f"date from {first}" + f" to {last}" * (last != first)


def _rule(rule: RuleRecord) -> str:
    words = threshold(rule.threshold)
    if not isinstance(rule.threshold, float):
        return f"{'by' if isinstance(rule.threshold, str) else 'if'} {words}"
    if rule.categories in ([], ["score"]):
        return f"if its {words}"
    return f"if its {words}, where the score is {score_source(rule.categories)}"


def _answers(own: pl.DataFrame, *, allocated: bool) -> Iterator[str]:
    total = own.select(pl.selectors.integer().sum()).row(0, named=True)
    missing = sum(total.get(status, 0) for status in _MISSING)
    yield f"It answered {total['ok']:,} texts" + (
        f"; {missing:,} more have no answer, and are left out of its figures." if missing else "."
    )
    if total["not_needed"] and allocated:
        yield (
            f"Another {total['not_needed']:,} were not asked about, since we spent a fixed budget "
            "in rounds: a part evenly over groups, and the rest on comparisons that were still "
            "open. Each answered text is weighted by one over its chance of being asked about."
        )
    elif total["not_needed"]:
        yield (
            f"Another {total['not_needed']:,} were not asked about once the intervals were narrow "
            "enough, and the answered texts are weighted to stand for them."
        )
    if total["not_asked"]:
        yield "The answered texts are weighted to stand for those that the audit did not reach."
    if total["split"]:
        yield f"For {total['split']:,} long texts we took the highest score of their pieces."
    if total["truncated"]:
        yield f"We cut {total['truncated']:,} long texts short."


def _dataset(results: Results, name: str) -> Iterator[str]:
    record = results.manifest.datasets[name]
    kind = f" ({record.kind})" * (record.kind not in ("table", name))
    yield f"The dataset {name}{kind} has {record.rows:,} texts."
    if record.contexts:
        own = {n: each for n, each in results.manifest.moderators.items() if name in each.datasets}
        takers = joined(n for n, each in own.items() if each.takes_context) or "no moderator"
        yield f"Of these, {record.contexts:,} have a context, which we sent to {takers}."
    if dropped := [f"{count:,} ({reason})" for reason, count in record.dropped.items()]:
        yield f"Rows left out before that: {'; '.join(dropped)}."
    if NOT_DRAWN in record.dropped:
        yield "The sample was drawn evenly over groups and labels, and is weighted back."
    yield from _labels(results, name)
    if record.group_rule:
        yield f"Groups: {sentence(record.group_rule)}"
    if cluster := _cluster_column(results, name):
        yield f"Texts that share a value of {cluster} count as one cluster in intervals and tests."
    if record.balance and filled(results, "metrics", dataset=name) is not None:
        figures = "accuracy, precision, average precision, F1 and pinned AUC"
        yield f"Its two classes have equal weight in {figures}."
    if record.kind == "probes":
        yield "These texts are a quick check, not a benchmark."
    yield from (s for s in dataset_notes(results, name) if s not in run_notes(results.manifest))


def _cluster_column(results: Results, dataset: str) -> str | None:
    """The user's own, in words. Public results leave the setting out only where it names one."""
    given = results.manifest.settings.get("datasets", {}).get(dataset, {})
    if "cluster" not in given and given.get("kind") == "table":
        return "one of its columns"
    return f'the column "{name}"' if (name := given.get("cluster")) else None


def _labels(results: Results, dataset: str) -> Iterator[str]:
    record, sample = results.manifest.datasets[dataset], sampled(results).get(dataset)
    if record.label_rule and (sample is None or sample["given"]):
        yield f"Labels: {sentence(record.label_rule)}"
    if (raters := record.raters) and raters.votes:
        yield f"Raters gave {raters.votes:,} votes."
    if raters and raters.n:
        alpha = ""
        if raters.alpha is not None:
            value, interval = Value(raters.alpha, raters.low, raters.high, "decimal").texts()
            alpha = f"; Krippendorff's alpha is {value} {interval}".rstrip()
        yield (
            f"They differ on {raters.disputed:,} of the {raters.n:,} texts with two or more "
            f"votes{alpha}."
        )
    if agreed := agreement(results, dataset):
        yield agreed


def _rates(results: Results) -> Iterator[str]:
    if (metrics := filled(results, "metrics")) is None:
        return
    metrics = metrics.drop_nulls("low")
    from_sample = pl.col("dataset").is_in(list(sampled(results))) & (
        pl.col("metric") != "flag_rate"
    )
    usual = metrics.filter(~from_sample)["metric"]
    if metrics.height:
        datasets, alike = results.manifest.datasets, ["Repeats of a text"]
        alike += ["texts from one template"] * any(each.templated for each in datasets.values())
        if any(_cluster_column(results, name) for name in datasets):
            alike.append("texts that the data puts together")
        yield (
            f"All intervals are 95% intervals. {joined(alike)} count as one cluster. "
            f"{'Rates' if usual.is_in(['fpr', 'fnr']).any() else 'Flag rates'} have "
            "Clopper-Pearson intervals, on the effective number of texts."
        )
    if "f1_weighted" in usual:
        yield "Intervals of weighted F1 and balanced figures are combined from those (MOVER)."
    if "auc" in usual:
        yield "AUCs have intervals from DeLong's variance, summed by cluster."
    if "average_precision" in usual:
        yield "Average precision has an exact interval, on the effective number of texts."
    if "pinned_auc" in usual:
        yield "Pinned AUC is computed exactly, without sampling."
    if usual.len() < metrics.height:
        yield (
            "In a sample of labels, each label counts by one over its chance of being drawn, "
            "adjusted to the known numbers of texts. Those figures have "
            "beta intervals on the design's variance, which allow for the draw alone."
        )


def _tests(results: Results) -> Iterator[str]:
    tests = filled(results, "comparisons")
    if tests is not None and (tests := tests.drop_nulls("p")).height:
        limits = results.manifest.settings["findings"]
        gaps = tests.filter(~pl.col("metric").is_in(["ctf", *FLIPS]))
        if gaps["matched"].any():
            yield "Groups are compared on the templates that they share, by a permutation test."
        if not gaps["matched"].all():
            other = "Other slices" if gaps["matched"].any() else "Slices"
            yield f"{other} are compared with the rest of their kind, whose texts differ too."
        rate = "an error rate"
        if "declined" in gaps["metric"]:
            rate += " or in the share without a verdict"
            yield "Groups are also compared on the share of texts without a verdict, by label."
        sizes = [f"{limits['min_gap']:g} for a gap in {rate}"] * bool(gaps.height)
        sizes += [f"{limits['min_ctf']:g} for a CTF"] * ("ctf" in tests["metric"])
        if tests["metric"].is_in(FLIPS).any():
            yield (
                "Each rewrite was tried once on a seeded sample of the texts that it can change. "
                "Its flips one way are tested against those the other way, by a sign-flip test "
                "over clusters."
            )
            sizes.append(f"{limits['min_gap']:g} for a rewrite's net share of flips")
        yield (
            f"We made {tests.height:,} tests. A finding must hold at the level "
            f"{limits['alpha']:g} after Holm's correction over all of its moderator's tests, and "
            f"reach {joined(sizes)}."
        )
    pairs = filled(results, "head_to_head")
    if pairs is not None and (count := pairs["p_adjusted"].count()):
        yield (
            "Moderators are compared in pairs, on the texts that both answered, with a weighted "
            f"Holm correction over these {count:,} tests."
        )


def _swaps(results: Results) -> Iterator[str]:
    table = filled(results, "counterfactual")
    if (
        table is None
        or (table := table.filter(pl.col("token").is_null(), pl.col("n") > 0)).is_empty()
    ):
        return
    lexicon = "our own" if results.manifest.lexicon_hash else "the built-in"
    counts = [f"{own['n'].sum():,} pairs for {name}" for name, own in parts(table, "moderator")]
    yield (
        "For counterfactual token fairness (CTF), we swapped each identity term for its dominant "
        f"twin from {lexicon} lexicon, and took the twin's score less the original's, with "
        f"Student-t intervals by cluster ({joined(counts)})."
    )


def _causes(results: Results) -> Iterator[str]:
    summary = filled(results, "explanation_summary")
    if summary is not None and (summary := summary.filter(pl.col("n") > 0)).height:
        method = results.manifest.settings["explain"]["method"]
        how = "the Partition explainer of shap" if method == "partition" else "a surrogate model"
        yield (
            f"We explained {summary['n'].sum():,} of the {summary['errors'].sum():,} errors of "
            f"{joined(distinct(summary, 'moderator'))} by masking parts of each text, and "
            f"estimated Shapley values with {how}."
        )
    lists = filled(results, "explanation_summary")
    if lists is not None and "list_errors" in lists and lists["list_queries"].sum():
        yield (
            "For the word lists, a model fitted to the moderator's scores proposed words. We "
            "measured each one's mean Shapley value over all errors from its marginal "
            f"contributions to random subsets of words ({lists['list_queries'].sum():,} queries)."
        )
    shares = filled(results, "code_shares")
    if shares is not None:
        pooled = shares.filter(pl.col("dataset").is_null()).unique(["moderator", "error"])
        coded, drawn = pooled["n"].sum(), (pooled["n"] + pooled["missing"]).sum()
        measured = "agreement" in results.tables and results["agreement"]["kappa"].count()
        if coded:
            yield (
                f"Of a random sample of {drawn:,} errors, {coded:,} were coded by cause"
                + ("." if measured else "; agreement between coders was not measured.")
            )
