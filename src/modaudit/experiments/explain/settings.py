"""The audit file's `[explain]` table."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from modaudit import limits
from modaudit.settings import ExperimentSettings
from modaudit.status import WITHHELD

SPELLING = "spelling"


class ExplainSettings(ExperimentSettings):
    public_keys = ("datasets", "method")

    max_items: Annotated[int, Field(ge=0)] = 200
    datasets: list[str] | None = None
    queries_per_text: Annotated[int, Field(ge=4, le=limits.QUERIES_PER_TEXT)] | None = None
    method: Literal["surrogate", "partition", "guided"] = "surrogate"
    word_queries: Annotated[int, Field(ge=0, le=limits.WORD_QUERIES)] = 3000
    mask: Annotated[str, Field(max_length=100)] = "[MASK]"
    tokenizer: str = "unicode"
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    similarity: Annotated[float, Field(gt=0, lt=1)] = 0.9

    @field_validator("mask")
    @classmethod
    def _is_visible(cls, mask: str) -> str:
        if not mask.strip():
            raise ValueError(
                "cannot be blank, since the baseline would be an empty text, which has no score. "
                'Try "_" or "..."'
            )
        return mask

    def shown(self, *, with_texts: bool) -> dict[str, Any]:
        models = {"tokenizer": self.tokenizer, "embedder": self.embedder}
        return super().shown(with_texts=with_texts) | {
            key: shown_model(name, with_texts) for key, name in models.items()
        }


def shown_model(name: str, with_texts: bool) -> str:
    """To recompute explanations, others need the hub's name for their tokenizer."""
    is_hub_name = re.fullmatch(r"([\w-]+/)?\w[\w.-]*", name) and not Path(name).exists()
    is_built_in = name in ("unicode", "words", "bert", SPELLING, ExplainSettings().embedder)
    return name if is_built_in or (with_texts and is_hub_name) else WITHHELD
