"""The user's training table, as texts, labels and languages."""

import polars as pl

from modaudit.datasets.languages import language_code, parse_languages
from modaudit.datasets.table_labels import LabelReader, LabelSettings
from modaudit.errors import InputError
from modaudit.tabular.layout import FileFormat
from modaudit.tabular.read import Source, read_table

_REMEDY = (
    "Name each value with --hateful, --benign or --unlabelled. For a rating, give --label-cut: "
    "hateful from that number up."
)

AS_ENGLISH = "Texts without a language are taken as English. If not, give --language."


def training_rows(
    source: Source,
    where: object,
    *,
    text: str,
    labels: LabelSettings,
    language: str | None,
    further: list[str],
    form: FileFormat,
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """`source_row`, `text`, `label` and `language`; the `further` columns that exist; and notes."""
    code = language_code(language or "")
    column = language or "language"
    # `language` names a column or, if there is none, a language.
    is_column = language is not None and len((code or "").partition("-")[0]) != 2
    required = list(dict.fromkeys([text, *labels.label_columns, *[column] * is_column]))
    optional = [name for name in dict.fromkeys([column, *further]) if name not in required]
    table = read_table(source, required, optional=optional, form=form)
    if table.is_empty():
        raise InputError(f"{where} has no rows.")

    reader = LabelReader(labels, _REMEDY)
    votes = pl.DataFrame(reader.votes(table, where))
    hateful, benign = (pl.sum_horizontal(f"^{name} .*$") > 0 for name in ("hateful", "benign"))
    label = votes.select(pl.when(hateful).then(1).when(benign).then(0).cast(pl.Int8)).to_series()
    if not label.count():
        raise InputError(f"No row of {where} has a label, and a twin takes its text's.")
    notes = [f"Labels. {reader.rule()}"]

    languages = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    if column in table.columns:
        languages, code = parse_languages(table, column, where), None
    if languages.has_nulls() and not code:
        notes.append(AS_ENGLISH)
    rows = pl.DataFrame(
        {
            "text": table[text].fill_null(""),
            "label": label,
            "language": languages.fill_null(code or "en"),
        }
    )
    return rows.with_row_index("source_row"), table.select(*{*further} & {*table.columns}), notes
