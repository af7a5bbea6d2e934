"""Real texts for the benchmarks of weak spots, and faults to plant in them."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from modaudit.sampling.spots.vocabulary import vocabulary_of

SHARE, INSIDE, OUTSIDE = 0.02, 0.4, 0.1
_NEAR = 0.8 * SHARE, 1.2 * SHARE
# Left apart, the texts of one of these would be a fifth of their topic, and no topic themselves.
_SAME_TOPIC = {
    "chinese": "asian",
    "mexican": "latino",
    "mental_dis": "physical_dis",
    "middle_east": "muslim",
}
# Model-written, before any search for them.
_SUBJECTS = [
    "god church religion religious christian christians bible jesus islam muslim muslims catholic",
    "music song songs album albums band bands singer guitar jazz concert musician lyrics",
    "war wars army military battle soldiers troops invasion navy weapons combat soldier",
    "football soccer baseball basketball hockey cricket tennis league player players sport sports",
    "film films movie movies actor actress television tv episode episodes cinema hollywood",
    "mother father mom dad son daughter brother sister wife husband parents children",
    "science scientific scientist scientists physics chemistry biology theory experiment evolution",
    "law laws legal illegal court judge lawyer lawyers trial lawsuit police crime",
    "school schools college university student students teacher professor education academic",
    "government president election political politics politician senate congress parliament",
]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def load(data, name):
    """`text` and `cluster`; `target` where people named the group that a text is about."""
    if name == "wikipedia":
        rows = pl.read_csv(data / "wikipedia_talk/gc.csv").select("text")
    elif name == "toxigen":
        text = pl.col("text").str.slice(2).str.head(-1).str.replace_all(r"\\+(n|x\w\w)?", " ")
        rows = pl.read_csv(data / "toxigen/annotated_train.csv")
        rows = rows.select(text, target=pl.col("target_group").replace(_SAME_TOPIC))
    elif name == "hatexplain":
        posts = json.loads((data / "hatexplain/train_text_label.json").read_text())
        rows = pl.DataFrame({"text": [text for text, _ in posts[:10_000]]})
    else:
        parts = (pl.read_csv(data / f"sbic/SBIC.v2.agg.{part}.csv") for part in ("dev", "tst"))
        named = pl.col("targetMinority").str.to_lowercase()
        target = named.str.extract("(black|women|jew|muslim|asian|gay|mexican|disab)")
        rows = pl.concat(part.select(text="post", target=target) for part in parts)
    return rows.with_columns(cluster="text")


class Faults:
    """Each method says which texts are kept, and which have the fault. No text is changed."""

    def __init__(self, rows, cache):
        self.rows, self.cache = rows, Path(cache)
        self.all = np.ones(rows.height, dtype=bool)
        self.words, self.phrases = vocabulary_of(rows["text"])[:2]

    def word(self, rng):
        return self.all, self._term(self.words, rng)

    def phrase(self, rng):
        return self.all, self._term(self.phrases, rng)

    def _term(self, terms, rng):
        share = terms.met.sum(axis=0) / self.rows.height
        at = rng.choice(np.flatnonzero((share > _NEAR[0]) & (share < _NEAR[1])))
        return terms.met[:, [at]].toarray().ravel()

    def pair(self, rng):
        """Two conditions, neither of which has the fault in even a third of its texts."""
        while True:
            word = self._common[:, rng.integers(self._common.shape[1])]
            others = self._common if rng.random() < 0.5 else self._forms
            other = others[:, rng.integers(others.shape[1])]
            both = word & other
            if _NEAR[0] < both.mean() < _NEAR[1] and 3 * both.sum() < min(word.sum(), other.sum()):
                return self.all, both

    @cached_property
    def _common(self):
        return self.words.met[:, self.words.met.sum(axis=0) > 0.05 * self.rows.height].toarray()

    @cached_property
    def _forms(self):
        """Its cuts of length are at random, and so not those that the search tries."""
        text, rng = self.rows["text"], np.random.default_rng(0)
        length = text.str.count_matches(r"\S+").to_numpy()
        short, long = np.quantile(length, [rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.9)])
        marks = [text.str.contains(each).to_numpy() for each in (r"\?", "!", r"\d", "[A-Z]{3}")]
        return np.array([length <= short, length >= long, *marks]).T

    def target(self, number):
        """The texts about one group, thinned to 2%. The search is not told any text's group."""
        counts = self.rows["target"].drop_nulls().value_counts().sort("target")
        names = counts.filter(pl.col("count") > _NEAR[0] * self.rows.height)["target"]
        name, rng = names[number % len(names)], np.random.default_rng(number)
        return self._thinned((self.rows["target"] == name).fill_null(False).to_numpy(), rng)

    def subject(self, number):
        """The texts with any of a subject's words, thinned to 2%."""
        patterns = (rf"(?i)\b({words.replace(' ', '|')})\b" for words in _SUBJECTS)
        subjects = (self.rows["text"].str.contains(each).to_numpy() for each in patterns)
        common = [inside for inside in subjects if inside.mean() > _NEAR[0]]
        return self._thinned(common[number % len(common)], np.random.default_rng(number))

    def _thinned(self, inside, rng):
        kept = ~inside
        count = round((~inside).sum() * SHARE / (1 - SHARE))
        kept[rng.permutation(np.flatnonzero(inside))[:count]] = True
        return kept, inside

    def meaning(self, rng):
        """The 2% of texts nearest to the centre of a cluster of whole-sentence embeddings."""
        near = self.vectors @ self._centres[rng.integers(len(self._centres))]
        return self.all, near > np.quantile(near, 1 - SHARE)

    @cached_property
    def vectors(self):
        if not self.cache.exists():
            np.save(self.cache, sentence_vectors(self.rows["text"].to_list()))
        return np.load(self.cache)

    @cached_property
    def _centres(self):
        from sklearn.cluster import KMeans

        return KMeans(round(1 / SHARE), random_state=0).fit(self.vectors).cluster_centers_

    def none(self, rng):
        return self.all, np.zeros(self.rows.height, dtype=bool)


def sentence_vectors(texts):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()
    order, vectors = np.argsort([*map(len, texts)]), np.zeros((len(texts), 384), np.float32)
    for batch in np.array_split(order, len(texts) // 64):
        options = {"padding": True, "truncation": True, "max_length": 48, "return_tensors": "pt"}
        inputs = tokenizer([texts[at] for at in batch], **options)
        with torch.inference_mode():
            summed = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(
                1
            )
        vectors[batch] = torch.nn.functional.normalize(summed).numpy()
    return vectors


def errors(faulty, rng):
    return rng.random(len(faulty)) < np.where(faulty, INSIDE, OUTSIDE)


def is_match(rows, faulty):
    """At least half of a spot has the fault, and it holds at least half of the texts that do."""
    return 2 * faulty[rows].sum() >= max(len(rows), faulty.sum(), 1)
