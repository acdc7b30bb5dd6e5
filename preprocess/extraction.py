"""What is extracted from a text: entities, relations, events and opinions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cmrc.preprocess.example import Span


class Mention(NamedTuple):
    """A string that is said to be in the text, and where, if that is said too."""

    text: str
    span: Span | None = None


# Its mentions and its label, by the names of the file's fields: {"head": …, "tail": …, "type": …}.
# An event's argument is an item of its own, with the event's trigger and type.
Item = dict[str, Mention | str]


@dataclass(frozen=True)
class Extraction:
    id: str
    text: str
    items: Mapping[str, Sequence[Item]]  # by kind, such as "entities"; {} for one that is unread
    place: str = ""  # file:line, for messages

    def mentions(self) -> list[Mention]:
        values = (value for items in self.items.values() for one in items for value in one.values())
        return [value for value in values if isinstance(value, Mention)]
