"""Options that refer to others, such as A和B and 以上都对."""

import re
import unicodedata
from collections.abc import Sequence

_LETTER = r"(?<![a-z])[A-H](?![a-z])"
_LETTERS = re.compile(
    rf"(?:[Bb]oth |[Nn]either |选项|選項)?{_LETTER}"
    rf"(?: *(?:[、,+和与與及跟或]|and|n?or)? *{_LETTER})+(?![A-Za-z0-9])"
)
_ABOVE = re.compile(
    r"(?:以上|上述|上面).{0,4}?(?=[都均皆全])|(?i:(?<=all of )|(?<=none of ))(?i:the above|these)"
)
_LETTERED = re.compile(r"^\(?([A-H])(?:[.、):]| )\s*(?=\S)")


def spelt_out(options: Sequence[str]) -> list[str]:
    """Each with the texts of those that it refers to, so that it can be read in any order."""
    texts = [unicodedata.normalize("NFKC", option).strip() for option in options]
    matches = [_LETTERED.match(text) for text in texts]
    if all(match and ord(match[1]) - ord("A") == i for i, match in enumerate(matches)):
        texts = [_LETTERED.sub("", text) for text in texts]
    plain = {
        chr(ord("A") + index): text.rstrip("。.")
        for index, text in enumerate(texts)
        if not (_LETTERS.match(text) or _ABOVE.search(text))
    }

    def spelt(text: str) -> str:
        if above := _ABOVE.search(text):
            return text.replace(above[0], "、".join(sorted(plain.values())) or above[0], 1)
        letters = _LETTERS.match(text)
        if not letters or not plain.keys() >= set(re.findall(_LETTER, letters[0])):
            return text
        parted = re.sub("(?<=[A-H])(?=[A-H])", "、", letters[0])
        return re.sub(_LETTER, lambda letter: plain[letter[0]], parted) + text[letters.end() :]

    return list(map(spelt, texts))
