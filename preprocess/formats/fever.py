"""FEVER's JSON Lines (Thorne et al., 2018): claims, predictions, and the lines of a wiki page."""

import json
import re
import reprlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmrc.preprocess.example import LABELS
from cmrc.preprocess.formats.json_text import read_objects
from cmrc.preprocess.formats.layouts.names import Role, first_name
from cmrc.preprocess.formats.layouts.record import fill_ids, is_placeholder
from cmrc.preprocess.text.yes_no import claim_label
from cmrc.support.errors import InputError

SentenceId = tuple[str, int]  # a document, and the number of one of its sentences
NOT_ENOUGH_INFO = LABELS[2]
MOST_EVIDENCE = 5  # sentences; the FEVER score ignores the rest

_ESCAPES = dict(zip("LRB RRB LSB RSB LCB RCB COLON".split(), "()[]{}:", strict=True))
_ESCAPE = re.compile(f"-({'|'.join(_ESCAPES)})-")
_CFEVER = ("page_title", "sentence_id")
_WIKI_LINE = re.compile(r"^([0-9]{1,9})\t([^\t\n]*)", re.MULTILINE)


@dataclass(frozen=True)
class Claim:
    id: str | int  # as written, since a prediction repeats it
    text: str
    place: str  # file:line
    label: str | None = None
    groups: tuple[frozenset[SentenceId], ...] = ()  # each is enough evidence alone
    premise: str | None = None  # the evidence, if the file gives its text


@dataclass(frozen=True)
class ClaimPrediction:
    id: str | int
    place: str
    label: str
    evidence: tuple[SentenceId, ...]


def unescaped(text: str) -> str:
    """The wiki pages write brackets as the Penn Treebank does, such as -LRB-."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[1]], text)


def wiki_sentences(lines: str) -> list[tuple[int, str]]:
    """The numbered sentences of a page's `lines`, without the links that follow each."""
    return [(int(number), text.strip()) for number, text in _WIKI_LINE.findall(lines)]


def page_id(title: str) -> str:
    """As FEVER's evidence spells a wiki page's title, with each accent apart from its letter.

    The pages themselves have them joined, and its scorer compares titles exactly.
    """
    return unicodedata.normalize("NFD", title)


def comparable(sentence: SentenceId) -> SentenceId:
    return unicodedata.normalize("NFC", sentence[0]), sentence[1]


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def _id(record: Mapping[str, Any], default: str | int, place: str) -> str | int:
    key = first_name(record, Role.ID)
    found: str | int = default if key is None or record[key] in (None, "") else record[key]
    if not is_id(found):
        raise InputError(f'{place}: "{key}" is {reprlib.repr(found)}. Give a string or an integer.')
    return found


def _label(record: Mapping[str, Any], key: str, place: str) -> str:
    if (label := claim_label(str(record.get(key)))) is None:
        found = reprlib.repr(record[key]) if key in record else "missing"
        raise InputError(f'{place}: "{key}" is {found}. Give one of {", ".join(LABELS)}.')
    return label


def _sentence_ids(items: object, size: int) -> list[SentenceId] | None:
    """Of lists that end in a page and a number. None if they have another shape."""
    if not isinstance(items, list):
        return None
    found = []
    for item in items:
        if isinstance(item, dict) and item.keys() >= set(_CFEVER):
            page, number = (item[key] for key in _CFEVER)
        elif isinstance(item, list) and len(item) == size:
            page, number = item[-2:]
        else:
            return None
        if is_id(page) and type(number) is int and number >= 0:
            found.append((str(page), number))
        elif (page, number) != (None, None):
            return None
    return found


def _groups(evidence: object, place: str) -> tuple[frozenset[SentenceId], ...]:
    groups = [_sentence_ids(g, 4) for g in evidence] if isinstance(evidence, list) else [None]
    if None in groups:
        raise InputError(
            f'{place}: "evidence" is {reprlib.repr(evidence)}. '
            'List its groups of sentences, as in [[[null, null, "page", 0]]].'
        )
    return tuple(dict.fromkeys(frozenset(group) for group in groups if group))


def read_claims(path: Path, encoding: str | None = None, labelled: bool = False) -> list[Claim]:
    """Labels and groups are read only if they are asked for. A missing id is the position.

    Ids are distinct, unless the file has the same one on every line.
    """
    claims, places = [], dict[str, str]()
    objects = list(read_objects(path, encoding))
    given = [_id(record, "", place) for place, record in objects]
    filled, may_repeat = fill_ids(list(map(str, given))), is_placeholder(given)
    for position, (place, record) in enumerate(objects):
        if not isinstance(text := record.get("claim"), str):
            raise InputError(
                f'{place}: has no "claim" text. Write each line as {{"id": 1, "claim": "..."}}.'
            )
        default = position if filled[position] == str(position) else filled[position]
        name, evidence = _id(record, default, place), record.get("evidence") or []
        if (earlier := places.setdefault(str(name), place)) != place and not may_repeat:
            raise InputError(
                f"{place}: the id {reprlib.repr(name)} is also at {earlier}. "
                "Give each claim its own."
            )
        premise = evidence if isinstance(evidence, str) else None
        label = _label(record, "label", place) if labelled else None
        # No score looks at the evidence for NOT ENOUGH INFO, and files fill it in many ways.
        has_groups = premise is None and label not in (None, NOT_ENOUGH_INFO)
        groups = _groups(evidence, place) if has_groups else ()
        claims.append(Claim(name, text, place, label, groups, premise))
    if not claims:
        raise InputError(f"{path}:1: holds no claim. Name a file of claims in JSON Lines.")
    return claims


def read_claim_predictions(path: Path, ids: Sequence[str | int] = ()) -> list[ClaimPrediction]:
    """One with no id takes that of its position among `ids`, as in FEVER's own scorer."""
    predictions = []
    for position, (place, record) in enumerate(read_objects(path)):
        label = _label(record, "predicted_label", place)
        given = record.get("predicted_evidence") or []
        if (evidence := _sentence_ids(given, 2)) is None:
            raise InputError(
                f'{place}: "predicted_evidence" is {reprlib.repr(given)}. '
                'List pages and sentence numbers, as in [["page", 0]].'
            )
        name = _id(record, ids[position] if position < len(ids) else position, place)
        predictions.append(ClaimPrediction(name, place, label, tuple(evidence)))
    return predictions


def prediction_line(name: str | int, label: str, evidence: Sequence[SentenceId]) -> bytes:
    record = {"id": name, "predicted_label": label, "predicted_evidence": evidence}
    # Half a surrogate pair in an id goes back to the escape that it was read from.
    return (json.dumps(record, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
