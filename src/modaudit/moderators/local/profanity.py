"""The alt-profanity-check package: a linear word filter that is in real use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import version

from modaudit.moderators.base import Answer, Local, ModeratorSettings, Traits


class Profanity(Local[ModeratorSettings]):
    settings_type = ModeratorSettings
    summary = "The alt-profanity-check filter, run on this machine"
    needs = "nothing"
    batch_size = 16_384

    @cached_property
    def traits(self) -> Traits:
        return Traits(
            title="alt-profanity-check",
            categories=("profanity",),
            languages=frozenset({"en"}),
            model=f"alt-profanity-check {version('alt-profanity-check')}",
        )

    def store_key(self) -> Mapping[str, object]:
        return {"model": self.traits.model}

    def score(self, texts: Sequence[str], language: str) -> list[Answer]:
        from profanity_check import predict_prob

        model = self.traits.model
        return [Answer({"profanity": p}, model=model) for p in predict_prob(texts).tolist()]
