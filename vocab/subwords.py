"""Words to a pretrained encoder's tokens.

Each word is cut into tokens alone. So no token straddles two words, a word has the same tokens
wherever it stands, and its offsets into the user's text are those of its tokens.
"""

import json
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

_MOST_WORD_TOKENS = 12
_MOST_WORD_CHARACTERS = 100
_SPACE = "▁"  # as SentencePiece writes it
_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u3400-\u9fff]")
_SPECIAL = (("<s>", "</s>", "<mask>", "<unk>"), ("[CLS]", "[SEP]", "[MASK]", "[UNK]"))


def from_wordpieces(path: Path) -> str:
    """The tokenizer.json for a BERT's vocab.txt."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    tokenizer = Tokenizer(models.WordPiece(str(path)))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return str(tokenizer.to_str())


def prune(description: str) -> tuple[str, list[int] | None]:
    """Drop a multilingual tokenizer's pieces of other scripts, but for single characters.

    Chinese and English are then cut as before, with half the memory. Return the new
    tokenizer.json, and the old id of each piece, or none if no id has changed.
    """
    stated: dict[str, Any] = json.loads(description)
    model = stated["model"]
    if "unk_id" not in model:  # WordPiece, whose vocabularies are small
        return description, None
    kept = [
        number
        for number, (piece, _) in enumerate(model["vocab"])
        if len(piece) == 1 or not _OTHER_LETTER.search(piece)
    ]
    vocabulary = [model["vocab"][number] for number in kept]
    stated["model"] = {**model, "vocab": vocabulary, "unk_id": kept.index(model["unk_id"])}
    stated |= {"added_tokens": [], "post_processor": None}
    # The pre-tokenizer would put a space before every word, which Chinese text does not have.
    mark = {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE}
    steps = [step for step in (stated["normalizer"], mark) if step]
    stated |= {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": None}
    return json.dumps(stated, ensure_ascii=False), kept


class Subwords:
    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        tokenizer: Any = Tokenizer.from_str(path.read_text(encoding="utf-8"))
        # Before 1.0, which `transformers` still requires, there is nothing to compile.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._marks_spaces = self._tokenizer.token_to_id(_SPACE) is not None
        for names in _SPECIAL:
            ids = [i for i in map(self._tokenizer.token_to_id, names) if i is not None]
            if len(ids) == len(names):
                self.start, self.end, self.mask, self._unknown = ids
                break
        else:
            raise ValueError("it has no mask token")
        self.cut = lru_cache(2**16)(self._cut)

    def _cut(self, word: str) -> list[int]:
        """A word has at least one token, so that every word has a state."""
        return self.encode(word[:_MOST_WORD_CHARACTERS])[:_MOST_WORD_TOKENS] or [self._unknown]

    def is_cut_short(self, word: str) -> bool:
        return len(self.cut(word)) == _MOST_WORD_TOKENS or len(word) > _MOST_WORD_CHARACTERS

    def lengths(self, word: str) -> list[int]:
        """About how many of a word's characters each of its tokens has."""
        spelling = self._tokenizer.id_to_token
        pieces = ("?" if token == self._unknown else spelling(token) for token in self.cut(word))
        return [len(piece.removeprefix("##").strip(_SPACE)) for piece in pieces]

    def space_before(self, word: str) -> list[int]:
        """The token for a space, unless the word's own first token holds one."""
        space = self._tokenizer.token_to_id(_SPACE)
        return [] if space is None or re.match("[A-Za-z]", word) else [space]

    def encode(self, text: str) -> list[int]:
        """The tokens of running text, for a task that needs no offsets."""
        if self._marks_spaces:
            text = " ".join(text.split())
            text = f" {text}" if re.match("[A-Za-z]", text) else text
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [i for i in ids if i not in (self.start, self.end, self.mask)]

    def stand_ins(self, text: str) -> dict[int, int]:
        """For `str.translate`: a rare known character for each one of this text that is unknown.

        Each gets its own, which the text lacks. It is the nearest in Unicode, which orders Chinese
        characters by radical, so that the name of an insect stays much like one.
        """
        characters = (one for one in set(text) if one.strip() and not one.isascii())
        lacked = sorted(ord(one) for one in characters if self._unknown in self.cut(one))
        free = self._rare_characters.difference(map(ord, text)) if lacked else set()
        table = {}
        for point in lacked[: len(free)]:
            table[point] = min(free, key=lambda other: (abs(other - point), other))
            free.remove(table[point])
        return table

    @cached_property
    def _rare_characters(self) -> set[int]:
        """The later half of the Chinese ones. SentencePiece lists the commonest first."""
        pieces = sorted(self._tokenizer.get_vocab().items(), key=lambda item: item[1])
        known = [ord(piece) for piece, _ in pieces if _HAN.fullmatch(piece)]
        return set(known[len(known) // 2 :])

    def chinese(self) -> list[int]:
        """The tokens that Chinese text is made of: its characters and words, and punctuation."""
        pieces = self._tokenizer.get_vocab().items()
        return sorted(i for piece, i in pieces if _HAN.search(piece) or not re.search(r"\w", piece))
