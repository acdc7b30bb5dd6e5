"""A file of labelled texts, as the examples that teach extraction."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cmrc.preprocess.answer_spans import distance, occurrences
from cmrc.preprocess.example import Example, Prompt, Span, Task, Text
from cmrc.preprocess.extraction import Extraction, Mention
from cmrc.preprocess.formats.extraction import read_labelled
from cmrc.preprocess.schema import POLARITIES, Schema, Wanted
from cmrc.preprocess.segmentation.unsegmented import MOST_RAW_PASSAGE_CHARACTERS
from cmrc.support.errors import Faults, InputError

_INSIDE_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]|(?<=\d)\d")
# For each kind of item: its key in a schema, and its fields for an anchor, a role and its span.
_FIELDS = {
    "entities": ("entities", "entity"),
    "relations": ("relations", "head", "type", "tail"),
    "events": ("events", "trigger"),
    "arguments": ("events", "trigger", "role", "argument"),
    "opinions": ("opinions", "aspect", "polarity", "opinion"),
}


class _Label(NamedTuple):
    key: str
    name: str
    anchor: Span
    role: str = ""
    span: Span | None = None


def _places(passage: Text, mention: Mention | str) -> list[Span]:
    assert isinstance(mention, Mention)
    if mention.span:
        return [mention.span]
    found = [
        span
        for span in occurrences(passage, mention.text)
        if not any(_INSIDE_WORD.match(passage.source, edge) for edge in span)
    ]
    if not found:
        raise InputError(f"{mention.text!r} is not in the text. Copy it from there")
    return found


def _labels(labelled: Extraction, passage: Text) -> Iterator[_Label]:
    """Of strings with no offsets, an entity is all its places, and a pair is the nearest."""
    if len(labelled.text) > MOST_RAW_PASSAGE_CHARACTERS:
        raise InputError(f"the text is over {MOST_RAW_PASSAGE_CHARACTERS:,} characters. Split it")
    for kind, items in labelled.items.items():
        key, anchor, *second = _FIELDS[kind]
        for item in items:
            if lacking := [field for field in (anchor, *second) if field not in item]:
                raise InputError(f'one of the {kind} has no "{lacking[0]}". Add it')
            if str(item.get("polarity", "neutral")) not in POLARITIES:
                raise InputError(f"a polarity is {item['polarity']}. Use: {', '.join(POLARITIES)}")
            name, anchors = str(item.get("type", "")), _places(passage, item[anchor])
            if key == "events" and len(anchors) > 1:
                raise InputError("a trigger stands in the text several times. Give its offsets")
            if second:
                pairs = ((a, b) for a in anchors for b in _places(passage, item[second[1]]))
                first, span = min(pairs, key=lambda pair: distance(*pair))
                yield _Label(key, name, first, str(item[second[0]]), span)
            else:
                yield from (_Label(key, name, one) for one in anchors)


def _types_in(texts: Iterable[Extraction]) -> list[Wanted]:
    roles: dict[tuple[str, str], set[str]] = defaultdict(set, {("opinions", ""): set(POLARITIES)})
    for kind, items in (pair for one in texts for pair in one.items.items()):
        key, _, *second = _FIELDS[kind]
        for item in items if key != "opinions" else ():
            roles[key, str(item["type"])].update(str(item[field]) for field in second[:1])
    return [Wanted(key, name, tuple(sorted(own))) for (key, name), own in sorted(roles.items())]


def _prompts(types: Iterable[Wanted], labels: list[_Label], passage: Text) -> Iterator[Prompt]:
    """Each relation is also asked of one span that is not its head, to teach it to find no tail."""
    ends = {end for o in labels if o.key == "relations" for end in (o.anchor, o.span) if end}
    generator = random.Random(passage.source)
    for wanted in types:
        own = [one for one in labels if (one.key, one.name) == wanted[:2]]
        anchors = tuple(sorted({one.anchor for one in own}))
        yield wanted.prompt(anchors)
        if wanted.key == "relations" and (others := ends.difference(anchors)):
            anchors += (generator.choice(sorted(others)),)
        for anchor in anchors:
            for role in wanted.roles:
                spans = {o.span for o in own if o.span and (o.anchor, o.role) == (anchor, role)}
                yield wanted.role_prompt(role, passage, anchor, tuple(sorted(spans)))


def extraction_examples(path: Path, faults: Faults, encoding: str | None) -> Iterator[Example]:
    """A text is asked its own `schema`, or else all the file's types under the keys that it has."""
    every = _types_in(one for one, _ in read_labelled(path, encoding))
    for labelled, record in read_labelled(path, encoding):
        passage, types = Text(labelled.text), [one for one in every if one.key in labelled.items]
        if record.get("schema") is not None:
            types = list(Schema.parse(record["schema"], f"{labelled.place}: schema").types)
        try:
            prompts = tuple(_prompts(types, list(_labels(labelled, passage)), passage))
        except InputError as error:
            faults.report(labelled.place, f"{error}, or this text is left out.")
            prompts = ()
        readable = bool(prompts) and passage.has_candidate()
        given = labelled.id, passage, Text(""), labelled.place, ""
        yield Example(*given, readable=readable, task=Task.EXTRACTION, prompts=prompts)
