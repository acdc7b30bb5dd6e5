"""A window and its query as one sequence, which is how a fine-tuned encoder reads."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cmrc.model.recurrent.bert_features.tokens import BLANK_MASKS, Tokens
from cmrc.model.recurrent.bert_features.windows import QUERY_REACH, Window, cover
from cmrc.preprocess.query import Query

# For [CLS], [SEP]s and the query; and where the query is in the passage, for other blanks.
RESERVED_POSITIONS = 44
_RESERVED_IN_PLACE = 20
# The blank hides the question word, so one of its kind follows the query.
_ASKED = {
    "who": "谁",
    "what": "什么",
    "where": "哪里",
    "when": "何时",
    "which": "哪个",
    "number": "多少",
    "how": "怎样",
    "do": "干嘛",
}


@dataclass(frozen=True)
class Layout:
    tokens: list[int]
    segments: list[int]
    starts: NDArray[np.intp]  # each word's first token, and then that of the closing [SEP]
    blank: int  # the first mask
    rows: range  # the tokens of the query
    word_ids: list[int]  # the query word of each of them


def windows_for(tokens: Tokens, keys: list[str], query: Query, positions: int) -> list[Window]:
    room = positions - RESERVED_POSITIONS
    if query.passage_blank is None:
        return cover(tokens, keys, query, room)
    # The blank's own window needs no query before it. The others do.
    main, *rest = cover(tokens, keys, query, positions - _RESERVED_IN_PLACE)
    windows = [main]
    for first, last in rest:
        parts = cover(tokens, keys[first:last], Query(query.keys, query.blank, query.kind), room)
        windows += [(first + start, first + end) for start, end in parts]
    return windows


def lay_out(tokens: Tokens, keys: list[str], window: Window, query: Query) -> Layout:
    """[CLS] window [SEP] if that holds the blank, or else [CLS] query [SEP] window [SEP]."""
    first, last = window
    words = [tokens[key] for key in keys[first:last]]
    body = [*chain.from_iterable(words), tokens.end]
    starts = np.cumsum([1, *map(len, words)])
    before, after = around_blank(tokens, query, QUERY_REACH)
    in_place = query.passage_blank is not None and first <= query.passage_blank < last
    if in_place:
        blank = int(starts[(query.passage_blank or 0) - first])
        before = before[max(len(before) - (blank - 1), 0) :]
        after = after[: len(body) - blank - BLANK_MASKS]
    pairs = [*before, *[(tokens.mask, query.blank)] * BLANK_MASKS, *after]
    head = [tokens.start]
    if not in_place:
        blank = 1 + len(before)
        asked = tokens[f"{_ASKED[query.kind]}?"] if query.kind in _ASKED else []
        head += [*(token for token, _ in pairs), *asked, tokens.end]
    return Layout(
        head + body,
        [0] * len(head) + [int(not in_place)] * len(body),
        starts + len(head) - 1,
        blank,
        range(blank - len(before), blank + BLANK_MASKS + len(after)),
        [word for _, word in pairs],
    )


def around_blank(
    tokens: Tokens, query: Query, reach: int
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The query's tokens before its blank and after it, each with the number of its word."""
    # With its question word masked, a question should read as a statement.
    keys = [key if query.kind == "cloze" or key != "?" else "。" for key in query.keys]
    pairs = [(token, word) for word, key in enumerate(keys) for token in tokens[key]]
    before = [pair for pair in pairs if pair[1] < query.blank]
    after = [pair for pair in pairs if pair[1] > query.blank]
    return before[-reach:], after[:reach]
