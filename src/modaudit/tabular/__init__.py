"""Tables as people save them: reading every cell as text, parsing values, writing safe CSV."""

from modaudit.tabular.guards import check_expansion, parse_json, reading
from modaudit.tabular.layout import ROW, FileFormat, fold
from modaudit.tabular.read import Source, read_table
from modaudit.tabular.sizes import rows_at_once
from modaudit.tabular.texts import decode_bytes_literals, tidy, unescape_html, whole_characters
from modaudit.tabular.values import LabelValues, parse_labels, parse_numbers, refuse_cells
from modaudit.tabular.write import write_csv

__all__ = [
    "ROW",
    "FileFormat",
    "LabelValues",
    "Source",
    "check_expansion",
    "decode_bytes_literals",
    "fold",
    "parse_json",
    "parse_labels",
    "parse_numbers",
    "read_table",
    "reading",
    "refuse_cells",
    "rows_at_once",
    "tidy",
    "unescape_html",
    "whole_characters",
    "write_csv",
]
