"""The subtasks. Each compares some fields of one kind of item."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cmrc.preprocess.extraction import Extraction, Item, Mention

LABELS = ("role", "polarity", "type")  # of an item's fields, the first of these is its own type

Fact = tuple[Mention | str, ...]  # an item's values of a subtask's fields


class Subtask(NamedTuple):
    title: str
    kind: str
    fields: tuple[str, ...]
    given: int = 0  # the first so many fields. A prediction that differs in them is left out

    @property
    def label(self) -> int | None:
        """The position of the field that holds the type."""
        return next((self.fields.index(name) for name in LABELS if name in self.fields), None)

    def facts(self, items: Sequence[Item], by_offsets: bool) -> list[Fact]:
        """Those of the items that have every field, once each."""

        def compared(value: Mention | str) -> Mention | str:
            return value if by_offsets or isinstance(value, str) else Mention(value.text)

        whole = (item for item in items if item.keys() >= set(self.fields))
        return list(dict.fromkeys(tuple(compared(one[f]) for f in self.fields) for one in whole))


SUBTASKS = {
    "flat_entities": Subtask("flat entities", "entities", ("entity", "type")),
    "nested_entities": Subtask("nested entities", "entities", ("entity", "type")),
    "relation_types": Subtask("type of a given pair", "relations", ("head", "tail", "type"), 2),
    "relation_triplets": Subtask("relation triplets", "relations", ("head", "tail", "type")),
    "triggers": Subtask("event triggers", "events", ("trigger", "type")),
    "given_event_arguments": Subtask(
        "arguments of a given event", "arguments", ("trigger", "type", "argument", "role"), 2
    ),
    "arguments": Subtask("event arguments", "arguments", ("type", "argument", "role")),
    "aspects": Subtask("aspects", "opinions", ("aspect",)),
    "opinions": Subtask("opinions", "opinions", ("opinion",)),
    "given_aspect_polarity": Subtask(
        "polarity of a given aspect", "opinions", ("aspect", "polarity"), 1
    ),
    "given_aspect_opinions": Subtask(
        "opinions of a given aspect", "opinions", ("aspect", "opinion"), 1
    ),
    "aspect_polarity": Subtask("aspects with polarity", "opinions", ("aspect", "polarity")),
    "opinion_pairs": Subtask("aspect and opinion pairs", "opinions", ("aspect", "opinion")),
    "opinion_triplets": Subtask("opinion triplets", "opinions", ("aspect", "opinion", "polarity")),
}


def _nests(text: Extraction) -> bool:
    mentions = (item["entity"] for item in text.items.get("entities", ()))
    spans = sorted({one.span for one in mentions if isinstance(one, Mention) and one.span})
    return any(first.end > second.start for first, second in pairwise(spans))


def allowed(reference: Sequence[Extraction]) -> Iterator[str]:
    """The subtasks of which the reference has anything."""
    other = "flat_entities" if any(map(_nests, reference)) else "nested_entities"
    for name, subtask in SUBTASKS.items():
        facts = (subtask.facts(text.items.get(subtask.kind, ()), False) for text in reference)
        if name != other and any(facts):
            yield name


def fullest(names: Sequence[str]) -> list[str]:
    """For each kind of item, the subtask that asks most of it and gives nothing."""
    return list({SUBTASKS[n].kind: n for n in names if not SUBTASKS[n].given}.values())
