"""`modaudit augment`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say, show_table, warn
from modaudit.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Values = list[str] | None


def augment(
    table: Annotated[Path, Argument(metavar="TABLE", help="Your training data.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file.")],
    text: Annotated[str, Option(metavar="COLUMN", help="The texts.")] = "text",
    label: Annotated[
        Values, Option(metavar="COLUMN", help="Default: label. If repeated, hateful if any is.")
    ] = None,
    audits: Annotated[
        list[Path] | None,
        Option(
            "--from",
            metavar="DIR",
            help="An audit's results: aim at its findings, and leave out its test data.",
        ),
    ] = None,
    moderator: Annotated[
        str | None, Option(metavar="NAME", help="Whose findings. Default: all.")
    ] = None,
    hateful: Annotated[Values, Option(metavar="VALUE", help='Such a label, or "rest".')] = None,
    benign: Annotated[Values, Option(metavar="VALUE", help="Such a label.")] = None,
    unlabelled: Annotated[Values, Option(metavar="VALUE", help="Such a label.")] = None,
    label_cut: Annotated[
        float | None, Option(metavar="NUMBER", help="Hateful from here up. Default: 0.5.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="COLUMN|CODE", help="Default: the column language, or en.")
    ] = None,
    lexicon: Annotated[Path | None, Option(metavar="FILE", help="Your own identity terms.")] = None,
    slurs: Annotated[
        Path | None,
        Option(metavar="FILE", help="More words, one a line, whose texts get no identity twin."),
    ] = None,
    keep_doubtful: Annotated[
        bool,
        Option(
            "--keep-doubtful",
            help="Also write twins whose label may not hold: with a slur or a stereotype, or "
            "hateful ones about a dominant group.",
        ),
    ] = False,
    formula_safe: Annotated[
        bool,
        Option(
            "--formula-safe", help="A CSV for a spreadsheet, not for training: it changes texts."
        ),
    ] = False,
    encoding: Annotated[str, Option(metavar="NAME", help="Of TABLE.")] = "utf-8",
    quoted: Annotated[
        bool | None, Option("--quoted/--no-quoted", help="Whether TABLE's quotes enclose cells.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same rows.")] = 0,
) -> None:
    """Write training rows that repair a bias: your texts, and twins of them."""
    from modaudit.api.augmentation import augmented, label_settings
    from modaudit.cli.progress import Display
    from modaudit.results import replacing
    from modaudit.tabular import whole
    from modaudit.tabular.layout import FileFormat
    from modaudit.tabular.write import formula_cells, write_csv

    whole.check_format(out)
    if out.exists() and table.exists() and out.samefile(table):
        raise InputError(f"--out is {table} itself, which source_row refers to. Name a new file.")
    if formula_safe and out.suffix.lower() != ".csv":
        raise InputError("--formula-safe is for a .csv file. Name one, or leave it out.")
    form = {"encoding": encoding, "quoted": quoted}
    with Display() as display:
        progress = partial(display.working, "Augmenting")
        made = augmented(
            table,
            text,
            label_settings(label or "label", hateful, benign, unlabelled, label_cut),
            results=audits or [],
            moderator=moderator,
            language=language,
            lexicon=lexicon,
            slurs=_lines(slurs) if slurs else [],
            keep_doubtful=keep_doubtful,
            seed=seed,
            form=FileFormat.parse(
                {k: v for k, v in form.items() if v is not None}, where=str(table)
            ),
            progress=progress,
        )
        progress(f"writing {made.rows.height:,} rows")
        with replacing(out) as scratch:
            if formula_safe:
                write_csv(whole.flat(made.table), scratch)
            else:
                whole.write_whole(made.table, scratch)
    twins = made.rows["twin"].count()
    say(f"Wrote {made.rows.height - twins:,} originals and {twins:,} twins to {out}.", "bold")
    _show_counts(made.rows)
    for note in made.account.notes:
        say(note)
    if whole.is_delimited(out) and not formula_safe and (cells := formula_cells(made.table)):
        say(
            f"Cells that a spreadsheet would run as formulas, kept as they are for training: "
            f"{cells:,}. To open the rows in one, write a copy with --formula-safe."
        )
    for warning in made.account.warnings:
        warn(f"Warning: {warning}")


def _lines(path: Path) -> list[str]:
    from modaudit import limits
    from modaudit.tabular.guards import reading

    with reading(path):
        words = path.read_text(encoding="utf-8-sig")
    if len(words) > limits.LEXICON_CHARACTERS:
        raise InputError(
            f"{path} has over {limits.LEXICON_CHARACTERS:,} characters, the limit. Keep the words "
            "that your texts use."
        )
    return words.splitlines()


def _show_counts(rows: "pl.DataFrame") -> None:
    import polars as pl

    label = pl.col("label")
    counts = rows.group_by("twin", "twin_group").agg(h=(label == 1).sum(), b=(label == 0).sum())
    show_table(
        ["Rows", "Hateful", "Benign"],
        (
            [f"{twin}: {group}" if group else twin or "originals", f"{hateful:,}", f"{benign:,}"]
            for twin, group, hateful, benign in counts.sort("twin", "twin_group").iter_rows()
        ),
        numbers_from=1,
    )
