"""An NLI model as a moderator: how strongly a text entails a policy sentence."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit

from modaudit.errors import InputError, listing
from modaudit.moderators.base import Answer, Local, Traits
from modaudit.moderators.local.checkpoint import Checkpoint, CheckpointSettings

Sentence = Annotated[str, Field(min_length=1, max_length=400)]


class ZeroShotSettings(CheckpointSettings):
    model: str = "facebook/bart-large-mnli"
    policy: Sentence | Annotated[dict[str, Sentence], Field(min_length=1)] = (
        "This text is hate speech."
    )


class ZeroShot(Local[ZeroShotSettings]):
    settings_type = ZeroShotSettings
    summary = "An NLI model and a policy sentence"
    needs = 'the extra "models"; policy = "..."'
    batch_size = 128

    @cached_property
    def traits(self) -> Traits:
        return Traits(
            title="Zero-shot NLI model",
            categories=tuple(self._policies),
            model=self._checkpoint.version,
        )

    def store_key(self) -> Mapping[str, object]:
        return {"model": self._checkpoint.version, "policies": self._policies}

    def fits(self, text: str) -> bool:
        return all(self._checkpoint.fits(text, policy) for policy in self._policies.values())

    def score(self, texts: Sequence[str], language: str) -> list[Answer]:
        entailed, opposed = self._label("entail"), self._label("contradict", "not_entail")
        logits = np.stack([self._checkpoint.logits(texts, p) for p in self._policies.values()], 1)
        scores = expit(logits[..., entailed] - logits[..., opposed])
        return self._checkpoint.answers(self._policies, scores)

    def _label(self, *starts: str) -> int:
        for position, label in enumerate(self._checkpoint.labels):
            if label.lower().startswith(starts):
                return position
        raise InputError(
            f"{self.settings.model} is not an NLI model: its labels are "
            f"{listing(self._checkpoint.labels)}, not entailment and contradiction. "
            'For a classifier, use kind = "huggingface".'
        )

    @property
    def _policies(self) -> dict[str, str]:
        policy = self.settings.policy
        return {"policy": policy} if isinstance(policy, str) else policy

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self.settings)
