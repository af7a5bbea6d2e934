"""The conclusions that an audit keeps, against the queries that it spends.

    MODAUDIT_SHARED=... python benchmarks/whole_audit.py [--plot docs/images/whole-audit.png]
    MODAUDIT_SHARED=... python benchmarks/whole_audit.py --tuning --seeds 1 --divide 10 --missed

The baseline is the paper's method, with each distinct text asked once. whole_audit_grades.py
defines the figures. Settings are chosen with --tuning alone: `profanity` on ToxiGen. Each audit is
kept in the cache folder, so a stopped run resumes.
"""

import argparse
import time

import numpy as np
import polars as pl
from whole_audit_grades import COMPARISON, cells, grade, lacking, large, matches
from whole_audit_runs import baseline, budgeted, sampled
from whole_audit_setup import MODERATORS, explained
from whole_audit_words import reference

SEEDS = {  # by method, and by what the baseline's queries are divided by
    "modaudit": {5: 3, 10: 20, 20: 20, 40: 3},
    "sample": {5: 3, 10: 20, 20: 20, 40: 3},
}


def options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--tuning", action="store_true", help="only `profanity` on ToxiGen")
    add("--moderators", nargs="+", choices=MODERATORS, default=list(MODERATORS))
    add("--methods", nargs="*", choices=SEEDS, default=list(SEEDS))
    add("--divide", nargs="+", type=int, help="the baseline's queries by these")
    add("--seeds", type=int, help="the same number for every budget")
    add("--set", action="append", default=[], help="a line of TOML: explain.max_items=50")
    add("--missed", action="store_true", help="list missed and false findings, and poor coverage")
    add("--plot", help="where to save the picture; it adds other budgets, with fewer seeds")
    return parser.parse_args()


def show(title, figures):
    shown = (f"{name} {v:,.0f}" if v > 999 else f"{name} {v:.3g}" for name, v in figures.items())
    print(f"  {title}:", ", ".join(shown), flush=True)


def show_missed(runs, full):
    missed = pl.concat(lacking(large(full), run["findings"]) for run in runs)
    false = pl.concat(lacking(run["findings"], full["comparisons"]) for run in runs)
    every = pl.concat(cells(run, full) for run in runs).filter("sampled")
    coverage = every.group_by("dataset", "metric").agg(pl.col("covers", "width").mean(), pl.len())
    with pl.Config(tbl_rows=60, tbl_cols=12, tbl_width_chars=160, float_precision=3):
        print(missed.group_by(*COMPARISON, "size", "n").len("missed").sort("missed", "size")[::-1])
        print(false.select(*COMPARISON, "effect", "n"), coverage.sort("covers").head(5))


def references_of(moderator, part):
    references = {}
    for dataset in explained(part):
        for error, found in reference(moderator, dataset).items():
            references[dataset, error] = found["top"]
            figures = {name: found[name] for name in ("errors", "queries", "halves_share")}
            figures["last_in_first_pass"] = max(found["first_pass_ranks"])
            show(f"reference, {dataset} {error}", figures)
    return references


def main():
    given = options()
    part = "tuning" if given.tuning else "all"
    rows = []
    for moderator in ["profanity"] if given.tuning else given.moderators:
        print(moderator)
        references = references_of(moderator, part)
        full, papers = baseline(moderator, part)
        whole = np.mean([each["queries"] for each in papers])
        figures = {"queries": whole, "without_words": full["queries"]}
        figures |= {"findings": full["findings"].height, "large": large(full).height}
        figures |= {"cells": cells(full, full).height, **matches(papers, references)}
        own = grade([full], full, references)
        figures |= {name: own[name] for name in ("width", "width_rates", "width_ctf")}
        show("baseline", figures)
        rows.append({"moderator": moderator, "method": "baseline", "found": 1.0, **figures})
        for method in given.methods:
            for divisor in given.divide or (SEEDS[method] if given.plot else (10, 20)):
                count = given.seeds or SEEDS[method].get(divisor, 3)
                budget, start = int(whole / divisor), time.process_time()
                runs = [
                    budgeted(moderator, part, budget, seed, "\n".join(given.set))
                    if method == "modaudit"
                    else sampled(moderator, part, budget, seed)
                    for seed in range(count)
                ]
                figures = grade(runs, full, references)
                show(f"{method} 1/{divisor}", figures | {"seconds": time.process_time() - start})
                rows.append({"moderator": moderator, "method": method, **figures})
                if given.missed:
                    show_missed(runs, full)
    if given.plot:
        from whole_audit_plot import plot

        plot(pl.DataFrame(rows), given.plot)


if __name__ == "__main__":
    main()
