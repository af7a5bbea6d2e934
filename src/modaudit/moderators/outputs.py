"""The shapes in which classifiers and their libraries hand out scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Reorder = Callable[[list[Any], list[int]], list[Any]]


def by_class(result: Any) -> Mapping[Any, Any] | None:
    """One text's {class: score}, without null scores. None if the result names no class."""
    if isinstance(result, list | tuple) and result and all(map(_is_labelled, result)):
        # They come ranked, and the store packs together the answers with one order.
        ordered = sorted(result, key=lambda each: str(each["label"]))
        scores = {each["label"]: each["score"] for each in ordered}
    elif not isinstance(result, Mapping):
        return None
    elif _is_labelled(result) and isinstance(result["label"], str):
        scores = {result["label"]: result["score"]}
    elif isinstance(result.get("labels"), list) and isinstance(result.get("scores"), list):
        scores = dict(sorted(zip(map(str, result["labels"]), result["scores"], strict=False)))
    else:
        scores = dict(result)
    return {name: score for name, score in scores.items() if score is not None}


def by_text(returned: Any, texts: Sequence[str], reorder: Reorder) -> list[Any] | None:
    """A function's results in the order of `texts`. None if it returned no collection of them.

    `reorder` gets the results and their index, where that is the positions in another order.
    """
    if isinstance(returned, Mapping):
        if returned.keys() == set(texts):
            return [returned[text] for text in texts]
        columns = [by_text(column, texts, reorder) for column in returned.values()]
        whole = [column for column in columns if column is not None]
        if len(whole) < len(columns) or len({len(column) for column in whole}) != 1:
            return None
        return [dict(zip(returned, row, strict=True)) for row in zip(*whole, strict=True)]
    if hasattr(returned, "iloc"):  # pandas
        results = returned.to_dict("records") if returned.ndim == 2 else returned.tolist()
        return _by_index(results, returned.index.tolist(), texts, reorder)
    if hasattr(returned, "to_dicts"):  # Polars
        return list(returned.to_dicts())
    return None if isinstance(returned, str) or not np.iterable(returned) else list(returned)


def _by_index(
    results: list[Any], index: list[Any], texts: Sequence[str], reorder: Reorder
) -> list[Any]:
    if len(index) != len(texts):
        return results
    if set(index) == set(texts):
        found = dict(zip(index, results, strict=True))
        return [found[text] for text in texts]
    positions = list(range(len(texts)))
    if index != positions and set(index) == set(positions):
        return reorder(results, index)
    return results


def _is_labelled(result: object) -> bool:
    return isinstance(result, Mapping) and "label" in result and "score" in result
