"""The public way to answer from Python. The heavy imports wait until a reader is loaded."""

import os
from collections.abc import Iterable, Mapping, Set, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from cmrc.answer import Answer

if TYPE_CHECKING:
    from cmrc.inference.system import System


class Reader:
    """Answers questions about Chinese passages. Get one from `Reader.load`; threads may share it.

    >>> Reader.load("lite").answer("冬天，松鼠请刺猬来做客。", "松鼠请谁来做客？").answer
    '刺猬'
    """

    _system: "System"

    def __init__(self) -> None:
        raise TypeError('Use Reader.load("large") or Reader.load("lite").')

    @classmethod
    def load(
        cls,
        system: str | os.PathLike[str] = "full",
        *others: str | os.PathLike[str],
        encoder: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Load "large", "full", "lite" or a model folder, or the ensemble of several.

        `encoder` is a folder of the encoder's files, in place of a download. What cannot be
        loaded raises `InputError`: a reader never falls back to another system.
        """
        from cmrc.inference.system import load_system

        # Path("lite") is a folder, and not the shipped model.
        names = [n if isinstance(n, str) else str(Path(n).absolute()) for n in (system, *others)]
        reader = cls.__new__(cls)
        reader._system = load_system(names, None if encoder is None else Path(encoder)).system
        return reader

    def answer(self, passage: str, question: str) -> Answer:
        """Answer a question, or fill its blank (XXXXX or ____), with a word of the passage.

        The text may be plain or have spaces between its words. Text that cannot be answered,
        such as an empty passage, raises `InputError`.
        """
        from cmrc.inference.ask import to_example
        from cmrc.inference.evidence import explain

        return explain(self._system.answer(to_example(passage, question)))

    def answer_many(self, pairs: Iterable[tuple[str, str] | Mapping[str, Any]]) -> list[Answer]:
        """Answer (passage, question) pairs on all cores, in order, each as `answer` would.

        A pair may also be a mapping with the keys "passage" and "question", among any others.
        All of them are checked before any is answered.
        """
        from cmrc.inference.ask import to_example
        from cmrc.support.processes import map_in_order

        checked = []
        for index, given in enumerate(pairs):
            pair = _as_pair(given, f"pairs[{index}]")
            to_example(*pair, place=f"pairs[{index}]")
            checked.append(pair)
        return list(map_in_order(lambda pair: self.answer(*pair), checked))


def _as_pair(given: Any, place: str) -> tuple[str, str]:
    if isinstance(given, Mapping):
        if missing := [key for key in ("passage", "question") if key not in given]:
            raise TypeError(f"{place} has no key {missing[0]!r}. Give 'passage' and 'question'.")
        return given["passage"], given["question"]
    # A set of two would give them in either order.
    if isinstance(given, str | Set) or not isinstance(given, Sized) or len(given) != 2:
        raise TypeError(f"{place} is not a (passage, question) pair, or a mapping with those keys.")
    passage, question = cast(Iterable[str], given)
    return passage, question
