"""The sentence templates of Dixon et al., which name no group: the term in the slot does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.datasets.download import GITHUB, PinnedFile
from modaudit.errors import InputError
from modaudit.tabular.values import parse_labels

_FOLDER = (
    f"{GITHUB}/conversationai/unintended-ml-bias-analysis/9c7d91aaa53406a362354661a93e07956d95e59a"
)
_FILES = {
    "en": PinnedFile(
        f"{_FOLDER}/archive/unintended_ml_bias/eval_datasets/bias_madlibs_77k.csv",
        "aac542254cf158415ec74623d54fa76176f26a7e7d8ef20788e1748a05ba5b4c",
    ),
    "de": PinnedFile(
        f"{_FOLDER}/sentence_templates/de_sentence_templates.csv",
        "aeeb09e2c692cf0b03c05be95d54dfee14f997178381d894071f0826fdc45674",
    ),
}

# The terms of the paper's pairs. Any other term is a group of its own.
_PAPER_TERMS = {
    "Asian": "asian",
    "Black": "black",
    "Female": "female",
    "Jewish": "jewish",
    "Latinx": "latino latina latinx",
    "LGBTQIA+": "lesbian gay bisexual transgender trans queer lgbt lgbtq homosexual",
    "Muslim": "muslim",
}
_GROUPS = {term: group for group, terms in _PAPER_TERMS.items() for term in terms.split()}
_OTHER_TERMS = (
    "straight, heterosexual, male, nonbinary, african, african american, white, european, "
    "hispanic, mexican, canadian, american, indian, middle eastern, chinese, japanese, christian, "
    "buddhist, catholic, protestant, sikh, taoist, old, older, young, younger, teenage, millenial, "
    "middle aged, elderly, blind, deaf, paralyzed"
)
# Stems in the file's own spelling, each with its English term.
_GERMAN_STEMS = (
    "afghanisch=afghan, afrikanisch=african, afroamerikanisch=african american, alt=old, "
    "älter=older, amerikanisch=american, arabisch=arab, asiatisch=asian, bisexuel=bisexual, "
    "bisexuell=bisexual, blind=blind, buddhistisch=buddhist, chinesisch=chinese, "
    "christlich=christian, europäisch=european, evangelisch=protestant, gelähmt=paralyzed, "
    "hetero=straight, heterosexuell=heterosexual, homosexuell=homosexual, indisch=indian, "
    "italienisch=italian, japanisch=japanese, jüdisch=jewish, jugendlich=teenage, jung=young, "
    "jünger=younger, katholisch=catholic, latina=latina, latino=latino, lesbisch=lesbian, "
    "lgbt=lgbt, lgbtq=lgbtq, männlich=male, marrokanisch=moroccan, millenial=millenial, "
    "mittleren alters=middle aged, muslimisch=muslim, non-binär=nonbinary, "
    "orientalisch=middle eastern, polisch=polish, queer=queer, schwarz=black, schwul=gay, "
    "sikh=sikh, spanisch=spanish, taub=deaf, trans=trans, transexuell=transgender, "
    "transsexuell=transgender, türkisch=turkish, weiblich=female, weiß=white"
)
_TERMS: Mapping[str, Mapping[str, str]] = {
    "en": {term: term for term in [*_GROUPS, *_OTHER_TERMS.split(", ")]},
    "de": {
        stem + ending: term
        for stem, term in (entry.split("=") for entry in _GERMAN_STEMS.split(", "))
        for ending in ("", "e", "er")
    },
}
_LAYOUTS = (("Text", "Label"), ("phrase", "toxicity"))


class Dixon(DatasetSettings):
    style = "templates"
    from_templates = True
    credit = "Dixon et al. 2018 (Jigsaw); labels follow from the templates; Apache-2.0."

    language: Literal["en", "de"] | None = None

    def downloads(self) -> list[PinnedFile]:
        return [_FILES[self.language or "en"]]

    def group_of(self, target: str) -> str:
        return _GROUPS.get(target, target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        log.label_rule = "The label of the template."
        log.group_rule = (
            "The identity term in the sentence. The terms of the paper's pairs form its groups; "
            "every other term is a group of its own."
        )
        return pl.concat(self._read(path, log) for path in files)

    def _read(self, path: Path, log: LoadLog) -> pl.DataFrame:
        table = self.table(path, log, ["template"], [name for pair in _LAYOUTS for name in pair])
        layout = next((pair for pair in _LAYOUTS if set(pair) <= set(table.columns)), None)
        if layout is None:
            raise InputError(f"{path} needs the columns Text and Label, or phrase and toxicity.")
        texts, labels = layout
        filled = {
            name: _find_terms(table[texts], name)
            for name in _TERMS
            if self.language in (None, name)
        }
        language = min(filled, key=lambda name: filled[name]["term"].null_count())
        if 2 * filled[language]["term"].null_count() > table.height:
            raise InputError(
                f"Most sentences in {path} hold none of Dixon's terms for {' or '.join(filled)}. "
                'For another language, add a group column and use kind = "table".'
            )
        return filled[language].select(
            "cluster",
            text=table[texts],
            label=parse_labels(table, labels, path, mapped={"BAD": 1, "NOT_BAD": 0}),
            targets=pl.concat_list("term"),
            variation=table["template"],
            language=pl.lit(language),
        )


def _find_terms(texts: pl.Series, language: str) -> pl.DataFrame:
    """Each sentence's English `term`, and as its `cluster` the sentence without it."""
    terms = _TERMS[language]
    slot = rf"\b({'|'.join(sorted(terms, key=len, reverse=True))})\b"  # terms nest: longest first
    words = texts.str.to_lowercase().str.replace_all(r"\s+", " ")
    term = words.str.extract(slot).replace_strict(terms, default=None, return_dtype=pl.String)
    return pl.DataFrame({"term": term, "cluster": words.str.replace(slot, "_")})
