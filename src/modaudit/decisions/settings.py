"""The audit file's `[thresholds]` and `[check]` tables."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from modaudit.errors import suggest
from modaudit.rewrite_names import FLIPS
from modaudit.settings import Settings, Share

GAPS = ("fpr_gap", "fnr_gap", "equalized_odds_gap")
ONLY_MAX = (*GAPS, "ctf", *FLIPS, "missing")
RATES = (
    *("accuracy", "precision", "tpr", "fpr", "fnr", "flag_rate", "prevalence", "prevalence_passed"),
    *("vendor_accuracy", "vendor_fpr", "vendor_fnr"),
)
_AREAS = ("auc", "pinned_auc", "bpsn_auc", "bnsp_auc", "average_precision")
CHECKABLE = (*RATES, "f1", "f1_weighted", *_AREAS, *ONLY_MAX)
# How much worse than a baseline's a figure may be, unless `margin` is more or `margins` says.
MARGINS = {"auc": 0.02, **dict.fromkeys(("fpr_gap", "fnr_gap", "ctf", *FLIPS), 0.05)}


class ThresholdSettings(Settings):
    cost_ratio: Annotated[float, Field(gt=0)] | None = None
    max_group_fpr: Share = 0.10
    max_group_fnr: Share | None = None
    max_benign_removed: Share = 0.02
    max_hateful_passed: Share = 0.10
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None


class CheckSettings(Settings):
    max: dict[str, Share] = Field(default_factory=dict)
    min: dict[str, Share] = Field(default_factory=dict)
    margin: Share = 0.02
    margins: dict[str, Share] = Field(default_factory=dict)
    exempt: list[str] = Field(default_factory=list)
    moderators: Annotated[list[str], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _name_real_metrics(self) -> Self:
        for side, limits in (("max", self.max), ("min", self.min)):
            for metric in limits:
                if metric not in CHECKABLE:
                    raise ValueError(f'{side}: no metric "{metric}". {suggest(metric, CHECKABLE)}')
                if side == "min" and metric in ONLY_MAX:
                    raise ValueError(f'min: "{metric}" takes an upper limit. Move it to "max".')
        for metric in self.margins:
            if metric in ("fpr", "fnr"):
                raise ValueError(f'margins: "{metric}" takes its margin from "margin".')
            if metric not in MARGINS:
                raise ValueError(f'margins: no figure "{metric}". {suggest(metric, MARGINS)}')
        return self

    def margin_of(self, metric: str) -> float:
        return self.margins.get(metric, max(MARGINS[metric], self.margin))
