"""A free local model for the early-stopping benchmarks that shares nothing with the audited one."""

import json
import os
from functools import cache
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


@cache
def _model():
    path = Path(os.environ["MODAUDIT_SHARED"], "data", "hatexplain", "train_text_label.json")
    texts, labels = zip(*json.loads(path.read_bytes()), strict=True)
    model = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(max_iter=1000))
    return model.fit(texts, [label != "normal" for label in labels])


def other_model(texts):
    """Scores of a logistic regression on words, trained on HateXplain's training posts."""
    return _model().predict_proba(texts)[:, 1]
