"""Any transformers text classifier."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from scipy.special import expit, softmax

from modaudit.errors import InputError, listing
from modaudit.moderators.base import Answer, Local, Traits
from modaudit.moderators.labels import denies_harm, example_choice, harmless, mentions, names_harm
from modaudit.moderators.local.checkpoint import Checkpoint, CheckpointSettings

_NEGATED = re.compile(r"no[nt]?[\W_].*|.*less", re.I)
# Beside a harmless class in one softmax, a class with such a name is a kind of hate.
_KIND_OF_HATE = re.compile(
    "religio|disab|orientation|gender|rac(e|ial)|ethnic|origin|nationality|migra|phob|semit|ableis"
    "|violen|derogat|slur|lgbt|^(age|others?)$",
    re.I,
)


class HuggingFaceSettings(CheckpointSettings):
    activation: Literal["sigmoid", "softmax"] | None = None


class HuggingFace(Local[HuggingFaceSettings]):
    settings_type = HuggingFaceSettings
    summary = "A transformers text classifier, by hub name or folder"
    needs = 'the extra "models"; model = "..."'

    @cached_property
    def traits(self) -> Traits:
        labels, exclusive = self._checkpoint.labels, self._activation == "softmax"
        harmful, benign = sort_labels(labels, exclusive=exclusive)
        if exclusive and harmful == labels:  # their sum is 1 for every text
            harmful = ()
        if not harmful and not self.settings.named_categories:
            raise InputError(
                f"The labels of {self.settings.model} ({listing(labels, most=20)}) do not say "
                "which one is harmful. Look it up on the model's card, and set it in "
                f"[moderators.{self.name}], such as {example_choice(labels)}."
            )
        return Traits(
            title="Hugging Face classifier",
            categories=labels,
            default_categories=harmful,
            benign_categories=benign,
            exclusive=exclusive,
            model=self._checkpoint.version,
        )

    def caveats(self) -> list[str]:
        traits = self.traits
        sorted_out = {*traits.default_categories, *traits.benign_categories}
        unclear = [label for label in traits.categories if label not in sorted_out]
        if self.settings.categories or self.settings.named_categories or not traits.exclusive:
            return []
        advice = 'count as harmless. If they are not, name the harmful ones in "categories".'
        return [f"Its classes {listing(unclear)} {advice}"] if unclear else []

    def store_key(self) -> Mapping[str, object]:
        return {"model": self._checkpoint.version, "activation": self._activation}

    def fits(self, text: str) -> bool:
        return self._checkpoint.fits(text)

    def score(self, texts: Sequence[str], language: str) -> list[Answer]:
        logits = self._checkpoint.logits(texts)
        scores = expit(logits) if self._activation == "sigmoid" else softmax(logits, axis=1)
        return self._checkpoint.answers(self._checkpoint.labels, scores)

    @cached_property
    def _activation(self) -> str:
        if self.settings.activation:
            return self.settings.activation
        labels, stated = self._checkpoint.labels, self._checkpoint.config.get("problem_type")
        # Older multi-label models state nothing, but a softmax needs a class for harmless texts.
        beside_harms = {*labels} - {*sort_labels(labels)[0]}
        detoxify = {*mentions(labels), "sexual_explicit"}
        only_harms = stated is None and beside_harms <= detoxify
        is_multi_label = stated == "multi_label_classification" or only_harms
        return "sigmoid" if is_multi_label or len(labels) == 1 else "softmax"

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.settings)


def sort_labels(
    labels: Sequence[str], *, exclusive: bool = False
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels that name a harm, and those that name its absence. Others are topics."""
    benign = harmless(labels)
    if len(labels) == 2 and not benign:
        benign = tuple(filter(_NEGATED.fullmatch, labels))
    others = tuple(label for label in labels if label not in benign)
    if (len(labels) == 2 and benign) or (exclusive and any(map(denies_harm, benign))):
        return others, benign
    harmful = tuple(filter(names_harm, others))
    if exclusive and benign and harmful:
        harmful = tuple(c for c in others if c in harmful or _KIND_OF_HATE.search(c))
    return harmful, benign
