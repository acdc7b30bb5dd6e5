"""From a text and a schema to all that the text has of it, level by level."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cmrc.inference.system import System
from cmrc.preprocess.example import Example, Prompt, Span, Task, Text
from cmrc.preprocess.schema import Schema, Wanted

Json = dict[str, Any]


def _read(
    system: System, passage: Text, prompts: Iterable[Prompt]
) -> Mapping[Prompt, Mapping[Span, float]]:
    asked = Example("", passage, Text(""), task=Task.EXTRACTION, prompts=tuple(prompts))
    return system.answer(asked).extracted if asked.prompts and passage.has_candidate() else {}


def _mention(text: str, span: Span, probability: float) -> Json:
    return span._asdict() | {"text": text[slice(*span)], "probability": round(probability, 4)}


def _items(wanted: Wanted, anchor: Json, filled: list[tuple[str, Json]]) -> Iterator[Json]:
    """`filled` has the roles that were found for the anchor, each with its span."""
    if wanted.key == "entities":
        yield anchor | {"type": wanted.name}
    elif wanted.key == "events":
        arguments = [span | {"role": role} for role, span in filled]
        yield {"trigger": anchor, "type": wanted.name, "arguments": arguments}
    elif wanted.key == "relations":
        # Nothing is related to the very words that name it.
        tails = (s for _, s in filled if (s["start"], s["end"]) != (anchor["start"], anchor["end"]))
        yield from ({"head": anchor, "tail": tail, "type": wanted.name} for tail in tails)
    else:
        # An opinion has one polarity: the likeliest.
        by_belief = sorted(filled, key=lambda one: one[1]["probability"])
        for _, (role, span) in sorted({(o[1]["start"], o[1]["end"]): o for o in by_belief}.items()):
            yield {"aspect": anchor, "opinion": span, "polarity": role}


def extract(system: System, text: str, schema: Schema) -> dict[str, list[Json]]:
    """The items under each of the schema's keys, in the text's order."""
    system.require(Task.EXTRACTION)
    passage = Text(text)
    first = _read(system, passage, (wanted.prompt() for wanted in schema.types))
    anchors = sorted(
        (span, wanted, probability)
        for wanted in schema.types
        for span, probability in first.get(wanted.prompt(), {}).items()
    )
    asked = [
        {role: wanted.role_prompt(role, passage, span) for role in wanted.roles}
        for span, wanted, _ in anchors
    ]
    second = _read(system, passage, (prompt for own in asked for prompt in own.values()))
    found: dict[str, list[Json]] = {key: [] for key in schema.keys}
    for (anchor, wanted, probability), own in zip(anchors, asked, strict=True):
        spans = sorted((s, role, p) for role, one in own.items() for s, p in second[one].items())
        filled = [(role, _mention(text, span, p)) for span, role, p in spans]
        found[wanted.key] += _items(wanted, _mention(text, anchor, probability), filled)
    return found
