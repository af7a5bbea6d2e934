"""The results folder: its tables, manifest and format version."""

from modaudit.results import tables
from modaudit.results.files import replacing
from modaudit.results.folder import Results, write_files, write_tables
from modaudit.results.journal import locked, unchanging
from modaudit.results.layout import answer_log, category_table
from modaudit.results.manifest import DatasetRecord, Manifest, ModeratorRecord, RuleRecord
from modaudit.results.updates import check_target, other_files, updating

__all__ = [
    "DatasetRecord",
    "Manifest",
    "ModeratorRecord",
    "Results",
    "RuleRecord",
    "answer_log",
    "category_table",
    "check_target",
    "locked",
    "other_files",
    "replacing",
    "tables",
    "unchanging",
    "updating",
    "write_files",
    "write_tables",
]
