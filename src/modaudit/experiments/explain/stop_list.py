"""scikit-learn's English stop words, without the second that importing scikit-learn takes."""

from functools import cache
from importlib.metadata import distribution
from runpy import run_path

_FILE = "sklearn/feature_extraction/_stop_words.py"


@cache
def english_stop_words() -> frozenset[str]:
    try:
        path = distribution("scikit-learn").locate_file(_FILE)
        return frozenset(run_path(str(path))["ENGLISH_STOP_WORDS"])
    except (OSError, KeyError):  # the file is private, and so may move
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return frozenset(ENGLISH_STOP_WORDS)
