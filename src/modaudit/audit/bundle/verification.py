"""What `verify` found in a bundle."""

from dataclasses import dataclass, field


@dataclass
class Verification:
    """Each table or file is in one of these. The dicts say where or why."""

    altered: list[str] = field(default_factory=list)  # hashes are off; then nothing is recomputed
    equal: list[str] = field(default_factory=list)
    different: dict[str, str] = field(default_factory=dict)
    unconfirmed: dict[str, str] = field(default_factory=dict)
    hashed_only: list[str] = field(default_factory=list)  # the inputs
    made_with: str = ""  # the version of modaudit

    @property
    def holds(self) -> bool:
        return not self.altered and not self.different
