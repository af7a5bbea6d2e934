"""The audit file's `[weak_spots]` table."""

from typing import Literal

from modaudit.settings import ExperimentSettings


class WeakSpotSettings(ExperimentSettings):
    public_keys = ("datasets", "topics")

    datasets: list[str] | None = None
    topics: Literal["words", "sentences", "none"] = "words"
