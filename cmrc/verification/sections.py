"""A document's sentences, in runs that stand under the same headings."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from cmrc.preprocess.documents.content import Block, Content, Role
from cmrc.preprocess.text.sentences import pieces, split_sentences, within

_LONGEST_LABEL_BYTES = 300


class Sentence(NamedTuple):
    number: int
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Context(NamedTuple):
    """What says whom or what a sentence is about."""

    title: str  # the document's
    headings: tuple[Sentence, ...] = ()  # the outermost first
    header: Sentence | None = None  # of its table, unless each row names its columns
    is_table: bool = False

    @property
    def labels(self) -> tuple[Sentence, ...]:
        return (*self.headings, self.header) if self.header else self.headings

    def is_heading(self, sentence: Sentence) -> bool:
        return any(heading.number == sentence.number for heading in self.headings)


class Section(NamedTuple):
    context: Context
    sentences: list[Sentence]  # a heading is the first of those under it


def _spans(text: str, block: Block) -> list[tuple[int, int]]:
    if block.role is not Role.TEXT:
        return list(pieces(text, block.start, block.end))
    found = split_sentences(text[block.start : block.end])
    return [(block.start + start, block.start + end) for start, end in found]


def _label(sentence: Sentence) -> Sentence:
    text = sentence.text.lstrip("# ")
    start = sentence.end - len(text)
    return Sentence(sentence.number, start, within(text.rstrip(":： "), _LONGEST_LABEL_BYTES))


def _by_block(title: str, content: Content) -> Iterator[Section]:
    numbers, context = count(), Context(title)
    for block in content.blocks:
        spans = _spans(content.text, block)
        sentences = [Sentence(next(numbers), a, content.text[a:b]) for a, b in spans]
        if block.role is Role.HEADING:
            own = map(_label, sentences[:1])
            context = Context(title, (*context.headings[: block.depth], *own))
        elif block.role is Role.HEADER:
            context = Context(title, context.headings, next(map(_label, sentences), None), True)
        elif block.role is Role.ROW:
            context = context._replace(is_table=True)
        else:
            context = Context(title, context.headings)
        if sentences:
            yield Section(context, sentences)


def sections_of(title: str, content: Content) -> list[Section]:
    found: list[Section] = []
    for section in _by_block(title, content):
        last = found[-1] if found else None
        if last and last.context == section.context:
            last.sentences.extend(section.sentences)
        elif last and _only_opens(last, section):
            found[-1] = Section(section.context, last.sentences + section.sentences)
        else:
            found.append(section)
    return found


def _only_opens(section: Section, following: Section) -> bool:
    """Tell whether it has nothing but the headings of the next."""
    return all(map(following.context.is_heading, section.sentences))
