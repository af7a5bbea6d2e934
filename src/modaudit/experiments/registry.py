"""The list of experiments, and the keys of the audit file that choose and set them."""

from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    create_model,
    model_validator,
)

from modaudit.errors import suggest
from modaudit.experiments.base import Experiment
from modaudit.experiments.context import Context, ContextSettings
from modaudit.experiments.counterfactual import Counterfactual
from modaudit.experiments.explain import Explain, ExplainSettings
from modaudit.experiments.noise import Noise, NoiseSettings
from modaudit.experiments.performance import Performance
from modaudit.experiments.rewrites import Rewrites
from modaudit.experiments.weak_spots import WeakSpots
from modaudit.sampling.errors import CodingSettings
from modaudit.settings import ExperimentSettings, Settings

# In the order of a run. The cheaper ones come first, since a budget may run out.
EXPERIMENTS: list[type[Experiment]] = [Performance, Counterfactual, Rewrites, Explain, WeakSpots]


def settings_types() -> dict[str, type[ExperimentSettings]]:
    steps: list[type[Experiment]] = [*EXPERIMENTS, Noise, Context]
    return {key: kind for each in steps for key, kind in each.settings_types.items()}


def _is_registered(name: str) -> str:
    if name not in (known := [each.name for each in EXPERIMENTS]):
        raise ValueError(f'there is no experiment "{name}". {suggest(name, known)}')
    return name


class ExperimentChoice(Settings):
    """`experiments`, and an attribute for each experiment's table, declared here or not."""

    model_config = ConfigDict(extra="allow")

    experiments: Annotated[
        list[Annotated[str, AfterValidator(_is_registered)]], Field(min_length=1)
    ] = Field(default_factory=lambda: [each.name for each in EXPERIMENTS if each.by_default])
    explain: ExplainSettings = ExplainSettings()
    coding: CodingSettings = CodingSettings()
    context: ContextSettings = ContextSettings()
    noise: NoiseSettings = NoiseSettings()

    def explains(self, dataset: str) -> bool:
        wanted = self.explain.datasets
        return Explain.name in self.experiments and (wanted is None or dataset in wanted)

    @classmethod
    def _keys(cls) -> list[str]:
        return [*dict.fromkeys([*super()._keys(), *settings_types()])]

    @model_validator(mode="after")
    def _parse_tables(self, info: ValidationInfo) -> Self:
        declared = type(self).model_fields
        fields = {k: (kind, kind()) for k, kind in settings_types().items() if k not in declared}
        tables = create_model("tables", **fields)  # type: ignore[call-overload]
        self.__pydantic_extra__ = dict(
            tables.model_validate(self.model_extra, context=info.context)
        )
        return self


def chosen(names: list[str]) -> list[type[Experiment]]:
    return [each for each in EXPERIMENTS if each.name in names]
