"""Claims that the AUC, the gaps, the CTFs and the rewrites are no worse than a baseline's."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl

from modaudit.decisions.assessment.figure import GAPS, Change, Figure
from modaudit.decisions.assessment.footing import Footing
from modaudit.decisions.assessment.measuring import measure
from modaudit.decisions.assessment.verdicts import can_excuse, stands_alone
from modaudit.decisions.gate.claims import Claim, judge, too_many_missing
from modaudit.decisions.gate.wording import cells
from modaudit.decisions.pairing import Pair
from modaudit.decisions.rows import ALL
from modaudit.decisions.settings import CheckSettings
from modaudit.rewrite_names import FLIPS

_NOTED_SHIFT = 0.1  # of the share flagged, or passed
_KEY = pl.col("metric").str.replace(r"(:.*|_benign|_hateful)$", "")  # a claim's in `margins`


def judge_figures(
    pairs: Collection[Pair],
    identical: Collection[str],
    settings: CheckSettings,
    exempt: Collection[str],
    most_missing: float,
) -> tuple[pl.DataFrame, list[str]]:
    """The verdict's rows for these figures, and notes. `identical` moderators changed no answer.

    A figure without a stated margin can fail, but needs no proof that it is within the default:
    data that is enough for error rates is seldom enough for that. It is skipped, with a note.
    """
    claims: list[Claim] = []
    notes: list[str] = []
    for pair in pairs:
        figures, footing = measure(pair, with_rates=False)
        notes += _shift_notes(pair, footing)
        rule = Claim(rule="baseline", metric="", moderator=pair.moderator, dataset=pair.dataset)
        for figure in figures:
            # The widest gap has the exempt groups in it, and each group's gap has its own claim.
            if not (figure.metric in GAPS and figure.slice_by == ALL and figure.own):
                claim = _claim(rule, figure, footing, settings)
                n = figure.own.evidence.n if figure.own else 0
                is_whole = not too_many_missing(n, figure.missing, most_missing)
                if figure.unchanged and pair.moderator in identical and is_whole:
                    claim = replace(claim, settled="pass", note="Every answer is the baseline's.")
                if figure.group in exempt:
                    claim = replace(claim, settled="exempt")
                claims.append(claim)
    for moderator in dict.fromkeys(pair.moderator for pair in pairs):
        given = {_key(claim) for claim in claims if claim.moderator == moderator}
        rule = Claim(rule="baseline", metric="", moderator=moderator)
        claims += [
            replace(rule, metric=key, note="No dataset gives this figure in both audits.")
            for key in settings.margins
            if key not in given
        ]
    table = judge(claims, exempt, most_missing)
    towards_harm = pl.when(metric="auc").then(-1).otherwise(1)
    is_likely = (towards_harm * (pl.col("estimate") - pl.col("limit")) > 0) & (
        pl.col("low") * pl.col("high") > 0
    )
    is_open = pl.all_horizontal(
        pl.col("outcome") == "inconclusive",
        ~_KEY.is_in(list(settings.margins)),
        ~is_likely.fill_null(False),
    )
    notes += list(_open_notes(table.filter(is_open)))
    outcome = pl.when(is_open).then(pl.lit("skipped")).otherwise("outcome")
    return table.with_columns(outcome=outcome), notes


def _key(claim: Claim) -> str:
    return claim.metric.partition(":")[0].removesuffix("_benign").removesuffix("_hateful")


def _claim(rule: Claim, figure: Figure, footing: Footing | None, settings: CheckSettings) -> Claim:
    metric, is_stated = figure.metric, figure.metric in settings.margins
    margin = settings.margin_of(metric) * (1 if is_stated else figure.scale)
    if figure.rewrite:
        metric += f": {figure.rewrite}{', unlabelled texts' * (not figure.label)}"
    elif figure.label:
        metric += f"_{figure.label}"
    claim = replace(
        rule,
        metric=metric,
        group=None if figure.slice_by == ALL else figure.slice,
        limit=-round(margin, 4) if metric == "auc" else round(margin, 4),
        missing=figure.missing,
    )
    if (own := figure.own) is None:
        return replace(claim, note=f"Not compared: {figure.note}.")
    held, note = own, f"From {_both(figure, own)}."
    if (equal := figure.equal) and _both(figure, equal) != _both(figure, own):
        footing_words = (
            "On the baseline's scale" if figure.metric == "ctf" else "At equal flag rate"
        )
        is_less = figure.harm(equal) < figure.harm(own)
        if (can_excuse if is_less else stands_alone)(figure, footing):
            held, footing_words = equal, f"{footing_words}, which counts"
        note += f" {footing_words}: from {_both(figure, equal)}."
    claim = replace(claim, evidence=held.evidence, note=note)
    is_within = (-held.evidence.low() if metric == "auc" else held.evidence.high()) <= margin
    if not (is_within or is_stated) and figure.harm(held) > 0 and (figure.caveat or figure.is_echo):
        why = figure.caveat or "it moves with the errors of the other groups"
        return replace(claim, settled="skipped", note=f"{note} No regression: {why}.")
    return claim


def _both(figure: Figure, change: Change) -> str:
    if figure.metric in GAPS:
        return f"{100 * change.before:+z.1f} to {100 * change.after:+z.1f} points"
    form = "z.1%" if figure.metric in FLIPS else "+z.3f" if figure.metric == "ctf" else ".3f"
    return f"{change.before:{form}} to {change.after:{form}}"


def _shift_notes(pair: Pair, footing: Footing | None) -> Iterator[str]:
    if footing and footing.has_shifted and footing.moved:
        before, after = footing.flag_rates
        if abs(after - before) > _NOTED_SHIFT * min(before, 1 - before):
            yield (
                f"The scale or threshold of {pair.moderator} moved: it flags {after:.1%} of "
                f"{pair.dataset}, and the baseline {before:.1%}. FPR and FNR are held as they "
                "are. `modaudit compare` also gives them at an equal flag rate."
            )


def _open_notes(rows: pl.DataFrame) -> Iterator[str]:
    blank = rows.filter(pl.col("estimate").is_null()).unique([_KEY, "note"], maintain_order=True)
    for row in blank.iter_rows(named=True):
        moderator, dataset, group, rule, *_, note = cells(row)
        yield f'Not checked for {moderator} on {dataset} ({group}): "{rule}". {note}'
    rows = rows.drop_nulls("estimate")
    if rows.height:
        worst = pl.when(metric="auc").then(-pl.col("low")).otherwise("high")
        _, dataset, group, rule, _, bounds, _ = cells(rows.top_k(1, by=worst).row(0, named=True))
        keys = ", ".join(rows.select(_KEY.unique(maintain_order=True)).to_series())
        yield (
            f"No regression shows in {rows.height:,} skipped figure{'s' * (rows.height > 1)} "
            f"({keys}), but the data cannot rule one out. The least certain is "
            f'"{rule}" in {dataset} ({group}), with bounds of {bounds}. To require proof, state '
            "their `margins` under [check]."
        )
