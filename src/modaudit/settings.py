"""What every settings table shares: strict keys, relative paths and readable errors."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from modaudit import limits
from modaudit.errors import InputError, suggest


def _beside_settings_file(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):  # TOML read "\n" or "\t" as an escape
        raise ValueError("write Windows paths in single quotes, or with forward slashes")
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _not_a_truth_value(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("should be a number from 0 to 1")
    return given


RelativePath = Annotated[Path, AfterValidator(_beside_settings_file)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_truth_value)]

_TOP_LEVEL_KEYS = ("experiments", "seed", "store", "lexicon", "precision")


class Settings(BaseModel):
    """One table of a settings file. An unknown key is an error with a suggestion."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = cls._keys()
            for key in given:
                if key in known:
                    continue
                if key in _TOP_LEVEL_KEYS:
                    raise ValueError(f'"{key}" belongs above the first [table] of the audit file.')
                raise ValueError(f'unknown key "{key}". {suggest(str(key), known)}')
        return given

    @classmethod
    def _keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def parse(cls, given: object, *, where: str, folder: Path = Path()) -> Self:
        """Validate `given`. Paths are taken from `folder`; errors start with `where`."""
        try:
            return cls.model_validate(given, context={"folder": folder})
        except ValidationError as error:
            raise InputError(describe(error, where)) from None


class ExperimentSettings(Settings):
    """An experiment's table in the audit file. Every key needs a default."""

    public_keys: ClassVar[tuple[str, ...]] = ()  # those whose words are no secret

    def shown(self, *, with_texts: bool) -> dict[str, Any]:
        """What others may see. Whoever gets the texts gets all but paths, to recompute with."""
        usual = type(self)().model_dump()
        kept = {
            key
            for key, value in self.model_dump().items()
            if key in self.public_keys
            or isinstance(value, int | float | None)
            or (not _holds_path(value) and (with_texts or value == usual[key]))
        }
        return self.model_dump(mode="json", include=kept)


def _holds_path(value: object) -> bool:
    if isinstance(value, dict | list | tuple | set | frozenset):
        return any(map(_holds_path, value.items() if isinstance(value, dict) else value))
    return isinstance(value, Path)


def describe(error: ValidationError, where: str) -> str:
    """One line for each wrong key. Values are left out, since one could be a pasted secret."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        # Pydantic puts the name of each alternative of a union into the location.
        keys = [str(part) for part in problem["loc"] if not _names_a_type(str(part))]
        message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        message = "is required" if problem["type"] == "missing" else message
        problems.setdefault(".".join(keys), []).append(message)
    return "\n".join(
        f"{where}: {key + ': ' if key else ''}{'; or '.join(dict.fromkeys(messages))}"
        for key, messages in problems.items()
    )


def _names_a_type(part: str) -> bool:
    plain = {"bool", "callable", "float", "int", "str"}
    return part in plain or "[" in part or part.startswith("constrained-")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.SETTINGS_FILE_BYTES:
            raise InputError(
                f"{path} is over {limits.SETTINGS_FILE_BYTES // limits.MIB} MiB, the limit for "
                "a settings file. Is it a data file? Name those inside the audit file."
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} nests its values too deeply to be a settings file.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Texts need straight quotes, decimals a point, "
            "and Windows paths single quotes or forward slashes."
        ) from None
