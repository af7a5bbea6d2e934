"""Holds an audit to its rules and to a baseline."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.decisions.gate.baseline_figures import judge_figures
from modaudit.decisions.gate.claims import Claim, judge
from modaudit.decisions.gate.exemptions import exempt_groups
from modaudit.decisions.gate.limits import limit_claims
from modaudit.decisions.gate.regression import identical, noise_notes, regression_claims
from modaudit.decisions.gate.verdict import Verdict
from modaudit.decisions.pairing import Pairing
from modaudit.decisions.settings import CheckSettings
from modaudit.errors import InputError, suggest
from modaudit.results import Results
from modaudit.rewrite_names import FLIPS
from modaudit.sampling.slices import slicing

_MOST_NOTES = 3
_MOST_MISSING = 0.05  # of a figure's texts, unless `max.missing` says otherwise


def check(
    results: Results | str | Path,
    baseline: Results | str | Path | None = None,
    *,
    rules: Mapping[str, Any] | CheckSettings | None = None,
) -> Verdict:
    """Hold results, or a results folder, to the audit file's `[check]` and to a baseline.

    `rules` takes the keys of `[check]`, and replaces the ones that the audit ran with.
    """
    results = _opened(results)
    given = results.manifest.settings.get("check") if rules is None else rules
    settings = CheckSettings.parse(given or {}, where="[check]")
    moderators = _gated(results, settings)
    exempt, notes = exempt_groups(results, settings.exempt)
    notes += _slice_notes(results, moderators, settings)
    notes += _rewrite_notes(results, moderators, settings)
    most_missing = settings.max.get("missing", _MOST_MISSING)

    claims = list(_completeness(results, "run"))
    for moderator in moderators:
        claims += limit_claims(results, settings, moderator, exempt)
    if results.manifest.partial:
        # Texts that the run never reached are not the moderator's failure to answer.
        claims = [claim for claim in claims if claim.metric != "missing"]
    figures = []
    if baseline is not None:
        baseline = _opened(baseline)
        pairing = Pairing(baseline, results)
        claims += _completeness(baseline, "baseline")
        pairs = [pair for pair in pairing.pairs() if pair.moderator in moderators]
        claims += regression_claims(
            pairing, pairs, baseline, moderators, settings.margin, most_missing
        )
        # Apart, so that their number does not blunt the other rules.
        rows, said = judge_figures(pairs, identical(pairs), settings, exempt, most_missing)
        figures.append(rows)
        notes += [*noise_notes(pairs), *said]
        notes += [f"Differs from the baseline: {d.sentence()}" for d in pairing.differences]
    elif not (settings.max or settings.min):
        note = "Nothing to check. Add max or min to the audit file's [check], or give a baseline."
        claims.append(Claim(rule="run", metric="a rule is given", note=note))

    table = judge(claims, exempt, most_missing)
    if not table["outcome"].is_in(["pass", "fail", "inconclusive"]).any():
        nothing = Claim(rule="run", metric="a rule applies", note="Every figure is exempt.")
        table = judge([*claims, nothing], exempt, most_missing)
    return Verdict(pl.concat([table, *figures]), tuple(notes))


def _opened(results: Results | str | Path) -> Results:
    return results if isinstance(results, Results) else Results.read(results)


def _gated(results: Results, settings: CheckSettings) -> list[str]:
    audited = list(results.manifest.moderators)
    for name in settings.moderators or ():
        if name not in audited:
            raise InputError(f'[check]: no moderator "{name}". {suggest(name, audited)}')
    return [name for name in audited if name in (settings.moderators or audited)]


def _slice_notes(results: Results, moderators: list[str], settings: CheckSettings) -> Iterator[str]:
    """Findings that a pass would otherwise hide. Limits apply overall and to groups alone."""
    if "findings" in results.tables:
        found = results["findings"].filter(
            pl.col("moderator").is_in(moderators),
            ~pl.col("slice_by").is_in(["all", "group", "intersection", "token", "variation"]),
            ~pl.col("metric").is_in(FLIPS),
            (pl.col("metric") != "ctf") | ("ctf" not in settings.max),  # it holds in each language
        )
        for slice_by, sentence in found["slice_by", "sentence"].head(_MOST_NOTES).rows():
            yield f"Limits do not apply to single {slicing(slice_by).plural}. {sentence}"


def _rewrite_notes(
    results: Results, moderators: list[str], settings: CheckSettings
) -> Iterator[str]:
    for metric in (m for m in FLIPS if m not in settings.max and "findings" in results.tables):
        found = results["findings"].filter(pl.col("moderator").is_in(moderators), metric=metric)
        for sentence in found["sentence"].head(1):
            yield f'No limit is set on "{metric}". {sentence}'


def _completeness(results: Results, which: str) -> Iterator[Claim]:
    if results.manifest.partial:
        note = f"The {which} stopped early. Finish it with the same `modaudit run` command."
        yield Claim(rule="run", metric=f"the {which} is complete", note=note)
