"""Where a bundled table differs from the recomputed one, or from its CSV copy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from filecmp import cmp
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from modaudit.experiments.corrections import Changed, Correction, NewColumns, NewRows, OtherRows
from modaudit.results.schema import REGISTRY
from modaudit.tabular.write import write_csv


@dataclass
class Differences:
    """Places in a table, in words."""

    unexplained: list[str] = field(default_factory=list)
    explained: list[str] = field(default_factory=list)  # by a correction


def differences(
    name: str, stored: pl.DataFrame, again: pl.DataFrame, corrections: Sequence[Correction]
) -> Differences:
    found = Differences()
    own = [each for each in corrections if getattr(each, "table", None) == name]
    # Earlier releases left out the columns that only other experiments fill.
    optional = REGISTRY[name].optional if name in REGISTRY else ()
    unused = {column.name for column in again if column.name in optional and not column.count()}
    absent = [column for column in again.columns if column not in {*stored.columns, *unused}]
    added = [each for each in own if isinstance(each, NewColumns)]
    if new := [column for column in absent if any(column in each.columns for each in added)]:
        found.explained.append(f"new columns {', '.join(new)}")
    found.unexplained += [f"no column {column}" for column in absent if column not in new]
    for column, dtype in stored.schema.items():
        if column not in again.columns:
            found.unexplained.append(f"extra column {column}")
        elif dtype != again.schema[column]:
            found.unexplained.append(f"the type of {column}")
    if found.unexplained:
        return found

    for rows in (each for each in own if isinstance(each, NewRows)):
        shared = _without_lone_rows(stored, again, rows)
        if [side.height for side in shared] != [stored.height, again.height]:
            found.explained.append("which rows it has")
        stored, again = shared
        if isinstance(rows, OtherRows) and not stored[*rows.keys].equals(again[*rows.keys]):
            found.explained.append("the order of its rows")
            stored, again = (side.sort(rows.keys, maintain_order=True) for side in shared)
    if stored.height != again.height:
        found.unexplained.append(f"{stored.height:,} rows, not {again.height:,}")
        return found

    for column in stored.columns:
        unequal = _unequal(stored.get_column(column), again.get_column(column))
        if not unequal.any():
            continue
        left = unequal
        for each in own:
            if isinstance(each, Changed) and column in each.columns:
                left = left & ~again.with_columns(excused=each.where)["excused"].fill_null(False)
        places, count = (found.unexplained, left) if left.any() else (found.explained, unequal)
        places.append(f"{column} in {count.sum():,} of {stored.height:,} rows")
    return found


def is_copy(csv: Path, table: pl.DataFrame) -> bool:
    with TemporaryDirectory() as scratch:
        write_csv(table, fresh := Path(scratch, "copy.csv"))
        if cmp(csv, fresh, shallow=False):
            return True
        try:
            given, wanted = (
                pl.read_csv(path, has_header=False, infer_schema=False, glob=False)
                for path in (csv, fresh)
            )
        except pl.exceptions.PolarsError:
            return False
    if given.shape != wanted.shape or given.row(0) != wanted.row(0):
        return False
    # Another version of Polars may spell the same number differently.
    return all(
        _spelt_alike(left[1:], right[1:]) if dtype.is_float() else left.equals(right)
        for left, right, dtype in zip(given, wanted, table.dtypes, strict=True)
    )


def _spelt_alike(left: pl.Series, right: pl.Series) -> bool:
    numbers, others = (side.cast(pl.Float64, strict=False) for side in (left, right))
    return numbers.null_count() == left.null_count() and numbers.equals(others)


def _without_lone_rows(
    stored: pl.DataFrame, again: pl.DataFrame, rows: NewRows
) -> tuple[pl.DataFrame, pl.DataFrame]:
    def shared(side: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        keys = list(rows.keys)
        marks = other.select(keys).unique().with_columns(_shared=True)
        marked = side.join(marks, on=keys, how="left", nulls_equal=True, maintain_order="left")
        lone = pl.col("_shared").is_null() & rows.where.fill_null(False)
        return marked.filter(~lone).drop("_shared")

    return shared(stored, again) if isinstance(rows, OtherRows) else stored, shared(again, stored)


def _unequal(stored: pl.Series, again: pl.Series) -> pl.Series:
    """Beyond the rounding that differs between machines."""
    unequal = stored.ne_missing(again)
    if stored.dtype.is_float():
        unequal &= ~stored.is_close(again, rel_tol=1e-6, abs_tol=1e-7).fill_null(False)
    return unequal
