"""The public way to answer from Python. The heavy imports wait until a reader is loaded."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from cmrc.answer import Answer
from cmrc.documents import Documents, Sources
from cmrc.support.errors import Faults, InputError, Problem
from cmrc.support.forks import delaying_forks
from cmrc.verdict import Verdict

if TYPE_CHECKING:
    from cmrc.inference.system import System

Unit = Literal["words", "spans"]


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
        system: str | os.PathLike[str] = "large",
        *others: str | os.PathLike[str],
        encoder: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Load "large", "full", "lite" or a model folder, or the ensemble of several.

        `encoder` is a folder of the encoder's files, in place of a download. What cannot be
        loaded raises `InputError`: a reader never falls back to another system.
        """
        # Path("lite") is a folder, and not the shipped model.
        names = [n if isinstance(n, str) else str(Path(n).absolute()) for n in (system, *others)]
        return cls._load(names, encoder)

    @classmethod
    def load_default(cls, *, encoder: str | os.PathLike[str] | None = None) -> Self:
        """Load what the commands use when no system is named.

        That is "large". If its encoder cannot be fetched or prepared, it warns on standard error
        and falls back to the best system that is ready, which `name` then tells.
        """
        return cls._load([], encoder)

    @classmethod
    @delaying_forks()
    def _load(cls, names: Sequence[str], encoder: str | os.PathLike[str] | None) -> Self:
        from cmrc.inference.loading import load_system

        reader = cls.__new__(cls)
        reader._system = load_system(names, None if encoder is None else Path(encoder)).system
        return reader

    @property
    def name(self) -> str:
        """The shipped system's name or the model folder's, or an ensemble's joined by " + "."""
        from cmrc.inference.loading import name_of

        return name_of(self._system)

    @property
    def tasks(self) -> frozenset[str]:
        """What it can do: some of "words", "spans", "choices", "claims" and "extraction"."""
        return frozenset(task.value for task in self._system.capabilities.tasks)

    @delaying_forks()
    def answer(
        self,
        passage: str | Documents,
        question: str,
        *,
        options: Sequence[str] | None = None,
        top_k: int | None = None,
        unit: Unit | None = None,
    ) -> Answer:
        """Answer a question, fill its blanks (XXXXX or ____), or choose among 2 to 8 options.

        The answer is a span of the passage, 是 or 否, or "" if the passage does not say. A system
        without spans gives a word, and `unit` asks for one or the other. `top_k` is the number of
        runners-up: by default four, or all the other options.

        Given `Documents` in place of a passage, it reads the best few of their passages. The answer
        and its evidence then name their `document` and `page`, and "" means that none answers.

        The text may be plain or have spaces between its words. Text that cannot be answered,
        such as an empty passage, raises `InputError`, and so does a task that the system lacks.
        """
        from cmrc.inference.ask import for_system, to_example
        from cmrc.inference.records import named_answer

        _check_top_k(top_k)
        if isinstance(passage, Documents):
            from cmrc.verification.answering import answer_from, to_question

            asked = to_question(question, options)
            return answer_from(self._system, passage._index, asked, top_k, unit)
        example = for_system(to_example(passage, question, options), self._system, unit)
        return named_answer(self._system, example, top_k)

    def answer_many(
        self,
        pairs: Iterable[tuple[str, str] | Mapping[str, Any]],
        *,
        top_k: int | None = None,
        unit: Unit | None = None,
    ) -> list[Answer]:
        """Answer (passage, question) pairs on all cores, in order, each as `answer` would.

        A pair may also be a mapping with the keys "passage", "question" and perhaps "options",
        among any others. All of them are checked before any is answered.
        """
        with delaying_forks():  # not the whole call, which waits for threads that `answer`
            from cmrc.inference.ask import for_system, to_example
            from cmrc.support.processes import map_in_order

        _check_top_k(top_k)
        checked = []
        for index, given in enumerate(pairs):
            place = f"pairs[{index}]"
            pair = _as_pair(given, place)
            options = given.get("options") if isinstance(given, Mapping) else None
            options = None if isinstance(options, list | tuple) and not options else options
            with delaying_forks():
                example = for_system(to_example(*pair, options, place), self._system, unit)
            checked.append((pair, example.options or None))  # an example takes far more memory
        return list(
            map_in_order(
                lambda one: self.answer(*one[0], options=one[1], top_k=top_k, unit=unit), checked
            )
        )

    @delaying_forks()
    def answer_file(
        self,
        content: bytes,
        *,
        unit: Unit | None = None,
        on_progress: Callable[[int, int], object] | None = None,
        on_fault: Callable[[Problem], object] | None = None,
    ) -> tuple[bytes, str]:
        """Answer a question file as `cmrc predict` does. Give the answer file and its suffix.

        `on_progress` gets the number answered and the total, first with 0; it may raise to stop the
        work. `on_fault` gets each warning about a single question. Without it, such a fault raises
        `InputError`, as a file that cannot be used always does.
        """
        from cmrc.inference.predict import predict_in_memory

        if not isinstance(content, bytes | bytearray):
            raise TypeError(f"the file is of type {type(content).__name__}. Pass its bytes.")
        faults = Faults(show=on_fault, shows_all=True) if on_fault else Faults(strict=True)
        return predict_in_memory(
            self._system, content, unit, faults, on_progress or (lambda done, total: None)
        )

    @delaying_forks()
    def verify(self, claim: str, documents: Documents | Sources) -> Verdict:
        """Tell whether the documents support a claim, and give the sentences that decide it.

        `documents` is a `Documents`, which serves many claims, or anything that one is made from.
        An empty claim, no documents and a system that cannot check claims raise `InputError`.
        """
        from cmrc.preprocess.example import Task
        from cmrc.verification.judging import check_claim, judge
        from cmrc.verification.pages import with_pages

        check_claim(claim)
        self._system.require(Task.CLAIMS)
        indexed = documents if isinstance(documents, Documents) else Documents(documents)
        return with_pages(judge(self._system, indexed._index, claim), indexed._index)

    @delaying_forks()
    def extract(self, text: str, schema: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
        """Find all that a schema names, such as {"entities": ["人物"], "relations": ["父亲"]}.

        Each of its keys gets a list, as in a line that `cmrc extract` writes. A malformed schema,
        a text of over 200,000 characters and a system that cannot extract raise `InputError`.
        """
        from cmrc.inference.extraction import extract
        from cmrc.preprocess.formats.texts import check_length_and_characters
        from cmrc.preprocess.schema import Schema

        if not isinstance(text, str):
            raise TypeError(f"the text is of type {type(text).__name__}. Pass a string.")
        check_length_and_characters(text)
        return extract(self._system, text, Schema.parse(schema))


def _check_top_k(top_k: int | None) -> None:
    if top_k is not None and (type(top_k) is not int or top_k < 0):
        raise InputError(f"top_k is {top_k!r}. Make it a whole number from 0 up.")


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
