"""A file, a frame or a download becomes one corpus table."""

from modaudit.datasets.base import DatasetSettings
from modaudit.datasets.corpus import Corpus, describe, resample
from modaudit.datasets.loading import load, parse_settings

__all__ = ["Corpus", "DatasetSettings", "describe", "load", "parse_settings", "resample"]
