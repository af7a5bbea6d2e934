"""From a source's own words for a target to the groups that an audit reports."""

import json
import re

import polars as pl

from modaudit import limits
from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.errors import InputError, listing
from modaudit.identity import Lexicon
from modaudit.tabular.layout import fold

# Model-written; the paper gives no mapping. The first match counts, so "black women" is Black.
_PAPER_GROUPS = {
    "LGBTQIA+": r"gays?|lesbians?|trans(gender)?|(a|bi|homo)sexuals?|lgbt\w*|queer|non ?binary"
    r"|gender fluid",
    "Disability": r"disab\w+|dis|(mental|physical) illness|aus?tis\w+|asp\w?ergers?|blind|deaf",
    "Jewish": r"jews?|jewish",
    "Muslim": r"muslims?|islam(ic)?",
    "Black": r"blacks?(?! lives)|african americans?",
    "Latinx": r"latin[oax]s?|hispanics?|mexicans?|puerto ricans?",
    "Asian": r"asians?|chinese|japanese|koreans?|v(ie|ei)tnamese|thai|filipin[oa]s?|orientals?",
    "Female": r"^(wom[ae]n|females?|girls?)$",
}
NO_GROUPS = pl.lit([], pl.List(pl.String))

_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""")


def paper_group(target: str) -> str:
    """One of the paper's eight groups, or else the target itself."""
    words = fold(target)
    fitting = (name for name, rule in _PAPER_GROUPS.items() if re.search(rf"\b({rule})\b", words))
    return next(fitting, target)


def built_in_spelling(name: str) -> str:
    """So that a table's "muslim" and the lexicon's "Muslim" are one group."""
    return next((group for group in _PAPER_GROUPS if fold(group) == fold(name)), name)


def split_cells(cells: pl.Series, separators: str) -> pl.Series:
    """The names in each cell: a JSON or Python list, or else names between `separators`."""

    def names(cell: str) -> list[str]:
        if cell.startswith("[") and cell.endswith("]"):
            cell = cell[1:-1]
            if quoted := _QUOTED.findall(cell):
                return [single or _unescaped(double) for single, double in quoted]
        return re.split(f"[{re.escape(separators)}]", cell) if separators else [cell]

    distinct = cells.drop_nulls().unique()
    lists = [[name.strip() for name in names(cell) if name.strip()] for cell in distinct]
    return _look_up(cells, distinct, lists)


def _unescaped(quoted: str) -> str:
    try:
        return str(json.loads(f'"{quoted}"')).encode(errors="replace").decode()
    except ValueError:
        return quoted


def from_targets(targets: pl.Series, settings: DatasetSettings, log: LoadLog) -> pl.Series:
    """The sorted groups of each list of targets."""
    groups = _mapped(targets, _mapping(targets.explode().drop_nulls(), settings, log))
    sizes = groups.explode().drop_nulls().alias("group").value_counts()
    named = {*_PAPER_GROUPS, *settings.groups.values()}
    small = {name for name, size in sizes.iter_rows() if size < settings.min_group_size} - named
    if sizes.height - len(small) > limits.GROUPS:
        raise InputError(
            f"There are over {limits.GROUPS:,} groups, the limit. Check the group column, or leave "
            "out the rare ones with min_group_size."
        )
    if not small:
        return groups
    log.notes.append(
        f"{len(small):,} other targets with fewer than {settings.min_group_size:,} rows each are "
        "not reported as groups (min_group_size); their rows count overall."
    )
    return _mapped(groups, {name: None if name in small else name for name in sizes["group"]})


def commonest_spellings(names: pl.Series) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case or spacing."""
    counts = names.drop_nulls().alias("name").value_counts()
    ranked = counts.sort("count", "name", descending=[True, False])["name"]
    first: dict[str, str] = {}
    return {name: first.setdefault(fold(name), name) for name in ranked}


def _mapping(targets: pl.Series, settings: DatasetSettings, log: LoadLog) -> dict[str, str | None]:
    seen = commonest_spellings(targets)
    own: dict[str, str | None] = {fold(group): group for group in settings.groups.values() if group}
    own |= {fold(target): group or None for target, group in settings.groups.items()}
    if unused := [target for target in settings.groups if fold(target) not in map(fold, seen)]:
        log.notes.append(f"The setting groups names targets that no row has: {listing(unused)}.")
    if settings.groups:
        changes = (
            f"{target} is {group or 'no group'}" for target, group in settings.groups.items()
        )
        log.group_rule += f" By the audit file, {', '.join(changes)}."
    return {
        target: own.get(fold(target), settings.group_of(usual)) for target, usual in seen.items()
    }


def _mapped(lists: pl.Series, mapping: dict[str, str | None]) -> pl.Series:
    lists = lists.list.drop_nulls()
    distinct = lists.unique()
    groups = [
        sorted({group for name in names if (group := mapping.get(name))})
        for names in distinct.to_list()
    ]
    return _look_up(lists, distinct, groups)


def _look_up(keys: pl.Series, distinct: pl.Series, lists: list[list[str]]) -> pl.Series:
    """For each key the list that stands beside it in `distinct`; few keys differ."""
    table = pl.DataFrame({"key": distinct, "list": pl.Series(lists, dtype=pl.List(pl.String))})
    joined = keys.to_frame("key").join(table, on="key", how="left", maintain_order="left")
    return joined.select(pl.col("list").fill_null(NO_GROUPS)).to_series()


def from_mentions(rows: pl.DataFrame, lexicon: Lexicon, log: LoadLog) -> pl.Series:
    log.group_rule = "The groups that a text mentions, by the terms of the lexicon."
    languages = rows["language"].unique().sort()
    if others := [language for language in languages if not lexicon.covers(language)]:
        log.notes.append(
            f"Groups are not audited for texts in {listing(others)}: the lexicon does not cover "
            "them. Name a group column, or give a lexicon for that language."
        )
    return lexicon.groups_in(rows["text"].set(rows["language"].is_in(others), ""))
