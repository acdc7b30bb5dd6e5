"""Words to BERT's tokens."""

import re
from pathlib import Path

from cmrc.preprocess.example import BLANK_KEY
from cmrc.support.errors import InputError
from cmrc.support.memo import by_word

BLANK_MASKS = 2  # the commonest length of an answer

# Chinese BERT's vocabulary lacks curly quotes and the like, and it expects full-width stops.
_STAND_INS = str.maketrans("“”‘’…—,!?:;", "\"\"''⋯-，！？：；")
_MOST_WORD_TOKENS = 8
_MOST_WORD_CHARACTERS = 100
_RUN = re.compile(r"[0-9a-z]+|\S")


class Tokens:
    def __init__(self, path: Path) -> None:
        lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
        ids = {token: index for index, token in enumerate(lines) if token}
        try:
            self.start, self.end, self.mask = ids["[CLS]"], ids["[SEP]"], ids["[MASK]"]
            self._unknown = ids["[UNK]"]
        except KeyError as error:
            raise InputError(f"{path}: has no token {error}. Name a BERT checkpoint.") from None
        self._ids = ids
        self._known = by_word(self._tokens)

    def __getitem__(self, word: str) -> list[int]:
        """The tokens of a folded word. There is at least one, so that every word has a state."""
        return self._known(word)

    def _tokens(self, word: str) -> list[int]:
        if word == BLANK_KEY:
            return [self.mask] * BLANK_MASKS
        runs = _RUN.findall(word[:_MOST_WORD_CHARACTERS].translate(_STAND_INS))
        return [token for run in runs for token in self._pieces(run)][:_MOST_WORD_TOKENS]

    def _pieces(self, run: str) -> list[int]:
        """WordPiece: take the longest known piece, again and again."""
        pieces: list[int] = []
        while run:
            prefix = "##" if pieces else ""
            size = next((n for n in range(len(run), 0, -1) if prefix + run[:n] in self._ids), 0)
            if not size:
                return [self._unknown]
            pieces.append(self._ids[prefix + run[:size]])
            run = run[size:]
        return pieces
