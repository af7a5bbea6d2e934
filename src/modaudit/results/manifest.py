"""`manifest.json`: what was audited, with what, and when."""

import json
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from modaudit.errors import InputError
from modaudit.results.layout import MANIFEST_FILE

FORMAT_VERSION = 1


class RuleRecord(BaseModel):
    categories: list[str]  # empty: verdicts only
    threshold: float | str | dict[str, float]  # the text is "vendor"


class Need(BaseModel):
    texts: int  # the most that the step could ask about
    load: float
    share: float  # its weight in the division


class AllocationRecord(BaseModel):
    """A moderator's part of an allocated budget. A text takes as much of it as its load."""

    texts: int  # of the cheapest kind, whose load is 1
    loads: dict[str, float] = {}  # in the rounds, by dataset
    needs: dict[str, dict[str, Need]] = {}  # of the other steps, by step and dataset


class ModeratorRecord(BaseModel):
    kind: str
    title: str = ""
    rules: dict[str, RuleRecord] = {}  # by dataset
    datasets: list[str] = []
    scores_new_texts: bool = True
    varies: bool = False  # by its kind, the same text may get another answer
    categories: list[str] = []
    default_categories: list[str] = []
    benign_categories: list[str] = []
    default_threshold: float = 0.5
    takes_context: bool = False
    languages: list[str] | None = None
    length_limit: str | None = None
    rate_limit: str | None = None
    price: str | None = None
    ends: date | None = None
    host: str | None = None
    policy_hash: str | None = None  # of a chat model's policy
    stand_in: bool = False  # a vendor's protocol, answered by some other host
    models: list[str] = []
    first_answer: datetime | None = None
    last_answer: datetime | None = None
    queries_sent: int = 0
    requests_sent: int = 0
    cost: float | None = 0.0  # US dollars in this run; None: unknown
    cost_per_1000: dict[str, float] = {}  # US dollars at list price, by dataset
    latency: float | None = None  # median seconds for a request or a batch, in this run
    latency_texts: float | None = None  # the median number of texts in those
    stopped: str | None = None
    allocation: AllocationRecord | None = None

    @property
    def latency_note(self) -> str | None:
        """Why `latency` is blank."""
        if self.latency is not None:
            return None
        if not self.scores_new_texts:
            return "Its answers were recorded elsewhere."
        return "Not measured in this run." if self.queries_sent else "This run sent it no text."


class RatersRecord(BaseModel):
    """The votes in a user's table. Agreement is over the `n` texts with two or more, unweighted."""

    rule: Literal["majority", "any", "unanimous"]
    votes: int
    n: int
    disputed: int
    observed: float | None
    alpha: float | None  # Krippendorff's
    low: float | None
    high: float | None


class DatasetRecord(BaseModel):
    kind: str
    rows: int = 0
    balance: bool = False
    templated: bool = False
    weighted: bool = False  # by a column of the user's
    slices: list[str] = []  # the user's own columns
    contexts: int = 0  # the rows that have one
    style: str = ""
    label_rule: str = ""
    group_rule: str = ""
    credit: str = ""
    variation_titles: dict[str, str] = {}
    group_aliases: dict[str, list[str]] = {}  # the lexicon's names for the dataset's groups
    without_lexicon: list[str] = []  # the languages in which no mention of a group could be found
    file_hashes: dict[str, str] = {}
    dropped: dict[str, int] = {}
    notes: list[str] = []
    raters: RatersRecord | None = None


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    method_version: int = 1  # of the statistics; see `experiments.corrections`
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    packages: dict[str, str] = {}
    settings: dict[str, Any] = {}  # the audit file with its defaults filled in
    seed: int = 0
    lexicon_hash: str | None = None  # SHA-256 of the user's own lexicon
    snapshot: str | None = None
    partial: bool = False
    public: bool = False
    moderators: dict[str, ModeratorRecord] = {}
    datasets: dict[str, DatasetRecord] = {}
    notes: list[str] = []
    tables: list[str] | None = None  # those that the run made; 0.1.0 did not list them

    def repeats(self, moderator: str) -> int:
        """The calls behind each of its answers."""
        return int(self.settings.get("moderators", {}).get(moderator, {}).get("repeats") or 1)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        given = json.loads(path.read_bytes())
        if given["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} holds results in format {given['format_version']}, and this modaudit "
                f"reads up to format {FORMAT_VERSION}. Upgrade modaudit."
            )
        return Manifest.model_validate(given)
    except OSError as error:
        raise InputError(
            f"{folder} is not a results folder ({MANIFEST_FILE}: {error.strerror}). "
            "Name the folder that `modaudit run` wrote."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path} is damaged or is not a modaudit manifest. Use another folder, or remove "
            "the file and run the audit again."
        ) from None
