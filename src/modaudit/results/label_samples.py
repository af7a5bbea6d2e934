"""Which datasets have their figures from a label sample."""

from typing import Any

from modaudit.results.folder import Results


def sampled(results: Results) -> dict[str, dict[str, Any]]:
    """Their rows of `label_samples`, by dataset."""
    rows = results["label_samples"].to_dicts() if "label_samples" in results.tables else []
    return {row["dataset"]: row for row in rows if row["draws"] or row["strata"]}


def with_label_strata(results: Results) -> list[str]:
    """Those whose own labels were drawn at random within `label_strata`."""
    return [dataset for dataset, row in sampled(results).items() if row["strata"]]
