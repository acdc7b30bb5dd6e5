"""Everything that defines a reader and its training, saved beside its weights."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from cmrc.support.errors import InputError

MOST = 10**7  # for any whole number


@dataclass(frozen=True)
class Settings:
    """What the training loop needs. Each reader adds its own fields, all with defaults."""

    READER: ClassVar[str]  # its key in `folder.READERS`

    learning_rate: float = 1e-3
    epochs: int = 10
    patience: int = 2  # epochs without a better validation score before stopping
    validate_every: int = MOST  # batches, besides at the end of each epoch

    def changed(self, changes: Mapping[str, object], place: str) -> Self:
        """Apply changes from a file or the command line, refusing any that make no sense."""
        current = dataclasses.asdict(self)
        for name, value in changes.items():
            if name not in current:
                close = difflib.get_close_matches(name, current, 1)
                remedy = f"Did you mean {close[0]}?" if close else f"Use: {', '.join(current)}."
                raise InputError(f"{place}: there is no setting {name!r}. {remedy}")
            if wanted := self.requirement(name, value):
                raise InputError(f"{place}: {name} is {value!r}. Make it {wanted}.")
            current[name] = type(current[name])(value)
        return type(self)(**current)

    def adapted(self, changes: Mapping[str, object], fixed: Mapping[str, object]) -> Self:
        """Apply --set to the settings of a run from --init, which fixes some of them."""
        settings = self.changed(fixed, "--init").changed(changes, "--set")
        for name, value in fixed.items():
            if getattr(settings, name) != value:
                raise InputError(
                    f"--set {name}: --init fixes this at {value}. Leave one of them out."
                )
        return settings

    def requirement(self, name: str, value: object) -> str | None:
        """Say what a value should have been, if it is not acceptable.

        A number with a fraction is taken for a share. A reader overrides this for its others.
        """
        current = getattr(self, name)
        if isinstance(current, bool):
            return None if isinstance(value, bool) else "true or false"
        if isinstance(current, int):
            return unless_whole(value, MOST)
        if name == "learning_rate":
            return unless_positive(value)
        return None if 0 <= _number(value) < 1 else "a number from 0 to below 1"


def unless_whole(value: object, most: int) -> str | None:
    fits = type(value) is int and 0 < value <= most
    return None if fits else f"a whole number from 1 to {most:,}"


def unless_positive(value: object) -> str | None:
    return None if 0 < _number(value) < math.inf else "a number above 0"


def _number(value: object) -> float:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
