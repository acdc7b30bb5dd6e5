"""Recognise one story in two places, whatever its segmentation, script or blanks."""

from collections import Counter, defaultdict

from cmrc.preprocess.example import BLANK_KEY
from cmrc.vocab.fold import fold

_RUN = 10
_SHARE = 0.1


def _runs(text: str) -> set[str]:
    letters = "".join(filter(str.isalnum, fold(text).replace(BLANK_KEY, "")))
    return {letters[start : start + _RUN] for start in range(max(len(letters) - _RUN + 1, 1))}


class StoryIndex:
    """Two texts are the same story if either shares a tenth of its 10-character runs."""

    def __init__(self) -> None:
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._sizes: list[int] = []

    def add(self, text: str) -> None:
        runs = _runs(text)
        for run in runs:
            self._holders[run].append(len(self._sizes))
        self._sizes.append(len(runs))

    def matches(self, text: str) -> list[int]:
        """The added texts that are the same story, numbered in the order of adding."""
        if not self._sizes:
            return []
        runs = _runs(text)
        shared = Counter(index for run in runs for index in self._holders.get(run, ()))
        return sorted(
            index
            for index, count in shared.items()
            if count >= _SHARE * min(len(runs), self._sizes[index])
        )


def group_by_story(texts: list[str]) -> list[int]:
    """Label each text with the index of the first text of its story."""
    index = StoryIndex()
    labels = list(range(len(texts)))
    for position, text in enumerate(texts):
        joined = {position, *(labels[match] for match in index.matches(text))}
        if len(joined) > 1:
            first = min(joined)
            labels = [first if label in joined else label for label in labels]
        index.add(text)
    return labels
