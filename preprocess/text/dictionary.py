"""jieba and its dictionary, loaded when they are first needed."""

import io
import threading
import warnings
from functools import cache
from typing import Any

from cmrc.vocab.fold import fold_in_context

HAN = "[\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"

# Otherwise every thread would load the dictionary at the same moment.
_LOADING = threading.Lock()


def tokenizer() -> Any:
    with _LOADING:
        return _tokenizer()


@cache
def _tokenizer() -> Any:
    with warnings.catch_warnings():
        # jieba's source has old-style escapes and imports, of which Python warns.
        warnings.simplefilter("ignore")
        import jieba

    loaded = jieba.Tokenizer()
    # `initialize` would log, and trust a cache file in the shared temporary folder.
    loaded.FREQ, loaded.total = loaded.gen_pfdict(loaded.get_dict_file())
    loaded.initialized = True
    return loaded


@cache
def dictionary() -> dict[str, tuple[int, str]]:
    """The count and the tag of each word in jieba's dictionary."""
    with io.TextIOWrapper(tokenizer().get_dict_file(), encoding="utf-8") as lines:
        return {word: (int(count), tag) for word, count, tag in map(str.split, lines)}


def tag(word: str) -> str:
    """jieba's tag for a word, or the empty string if its dictionary lacks it."""
    return dictionary().get(fold_in_context(word), (0, ""))[1]


def is_inside_word(before: str, after: str) -> bool:
    """Tell whether a listed word runs from the end of one text into the start of the other."""
    before, after = before[-6:], after[:6]
    words = tokenizer().tokenize(fold_in_context(before + after), HMM=False)
    return any(start < len(before) < end and not word.isascii() for word, start, end in words)
