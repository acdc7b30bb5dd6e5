"""What a user wants extracted, and the prompts that ask for it.

The first level finds entities, heads of relations, triggers and aspects. For each of the last
three, the second finds its tails, arguments or opinions (Lu et al., ACL 2022). Stored models were
trained on this wording.
"""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from cmrc.preprocess.example import Prompt, Span, Text
from cmrc.support.errors import InputError
from cmrc.support.files import has_surrogate

KEYS = ("entities", "relations", "events", "opinions")
POLARITIES = {"positive": "好评", "negative": "差评", "neutral": "中性评价"}
MOST_NAMES = 200  # in one list
MOST_NAME_CHARACTERS = 60
_FIRST_LEVEL = {
    "entities": "{}",
    "relations": "谁的{}",
    "events": "事件:{}",
    "opinions": "评价对象",
}
_ANCHOR_CHARACTERS = 30
_HEAD_THRESHOLD = 0.2  # low, since a head for which no tail is found is dropped. Chosen on `tune`


class Wanted(NamedTuple):
    """One type of a schema."""

    key: str
    name: str = ""
    roles: tuple[str, ...] = ()  # an event's, a relation's own name, or the polarities

    def prompt(self, spans: tuple[Span, ...] = ()) -> Prompt:
        prompt = Prompt(_FIRST_LEVEL[self.key].format(self.name), None, spans, self._names(""))
        return prompt._replace(threshold=_HEAD_THRESHOLD) if self.key == "relations" else prompt

    def role_prompt(
        self, role: str, passage: Text, anchor: Span, spans: tuple[Span, ...] = ()
    ) -> Prompt:
        about = passage.excerpt(*anchor)[:_ANCHOR_CHARACTERS]
        if self.key == "events" and about != self.name:
            about = f"{self.name}:{about}"
        text = f"{about}的{POLARITIES[role] if self.key == 'opinions' else role}"
        return Prompt(text, anchor, spans, self._names(role))

    def _names(self, role: str) -> tuple[str, str]:
        """Events share their roles, and all relations share one."""
        role = "tail" if role and self.key == "relations" else role
        return f"{self.key}:{self.name}", f"{self.key}/{role}"


def _refusal(problem: str) -> InputError:
    return InputError(problem, code="bad_schema", most=MOST_NAMES, longest=MOST_NAME_CHARACTERS)


def _names(given: object, where: str) -> tuple[str, ...]:
    if not isinstance(given, list | tuple):
        raise _refusal(f'{where} is {reprlib.repr(given)}. Give a list of names, as in ["人物"].')
    if len(given) > MOST_NAMES:
        raise _refusal(f"{where} has over {MOST_NAMES} names. Ask for fewer at a time.")
    for name in given:
        is_text = isinstance(name, str) and any(map(str.isalnum, name)) and not has_surrogate(name)
        if not is_text or len(name) > MOST_NAME_CHARACTERS:
            raise _refusal(
                f"{where} has {reprlib.repr(name)}. Make each name a word or a phrase, of at most "
                f"{MOST_NAME_CHARACTERS} characters."
            )
    return tuple(dict.fromkeys(name.strip() for name in given))


def _types(key: str, given: object, where: str) -> list[Wanted]:
    if key == "opinions":
        if given is not True:
            raise _refusal(f"{where} is {reprlib.repr(given)}. Make it true or false.")
        return [Wanted(key, "", tuple(POLARITIES))]
    if key == "events" and isinstance(given, Mapping):
        roles = dict.fromkeys(_names(list(given), where), tuple[str, ...]())
        for name, own in given.items():
            roles[name.strip()] += _names(own, f"{where}: {name}")
        return [Wanted(key, name, tuple(dict.fromkeys(own))) for name, own in roles.items()]
    return [Wanted(key, n, (n,) if key == "relations" else ()) for n in _names(given, where)]


@dataclass(frozen=True)
class Schema:
    keys: tuple[str, ...]
    types: tuple[Wanted, ...]

    @classmethod
    def parse(cls, given: object, place: str = "schema") -> Self:
        if not isinstance(given, Mapping):
            raise _refusal(f'{place}: is not an object. Write it as in {{"entities": ["人物"]}}.')
        if unknown := [key for key in given if key not in KEYS]:
            raise _refusal(f"{place}: has {reprlib.repr(unknown[0])}. Use: {', '.join(KEYS)}.")
        keys = [key for key in KEYS if given.get(key) is not None and given[key] is not False]
        if not keys:
            raise _refusal(f"{place}: asks for nothing. Give some of {', '.join(KEYS)}.")
        types = (one for key in keys for one in _types(key, given[key], f"{place}: {key}"))
        return cls(tuple(keys), tuple(types))
