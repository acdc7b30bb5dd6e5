"""Options that refer to others, such as A和B and 以上都对."""

import re
from collections.abc import Sequence

_LETTER = r"[A-H](?![a-z])"
_JUDGED = r"(?:[两二三四][项个者]|选项|说法|答案|各项|几项)*(?:[都均皆全].{0,4}|正确|错误)"
_LETTERS = re.compile(
    rf"(?:[Bb]oth |[Nn]either |选项|選項)?{_LETTER}"
    rf"(?: *(?:[、,+和与與及跟或]|and|n?or) *{_LETTER}|{_LETTER}(?=[A-H]*{_JUDGED}))+"
    rf"(?=(?:{_JUDGED}| are \w+)?\W*$)"
)
_ABOVE = re.compile(
    r"^(?:以上|上述).{0,4}?(?=[都均皆全])|(?i:(?<=^all of )|(?<=^none of ))(?i:the above|these)"
)
_LETTERED = re.compile(r"^\(?([A-H])(?:[.、):]| )\s*(?=\S)")
_HALF_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)}


def spelt_out(options: Sequence[str]) -> list[str]:
    """Each with the texts of those that it refers to, so that it can be read in any order."""
    texts = [option.translate(_HALF_WIDTH).strip() for option in options]
    matches = [_LETTERED.match(text) for text in texts]
    if all(match and ord(match[1]) - ord("A") == i for i, match in enumerate(matches)):
        texts = [_LETTERED.sub("", text) for text in texts]
    plain: dict[str, str] = {}  # those so far that refer to no other, by letter
    for index, text in enumerate(texts):
        if above := _ABOVE.search(text):
            texts[index] = text.replace(above[0], "、".join(sorted(plain.values())) or above[0], 1)
        elif not (letters := _LETTERS.match(text)):
            plain[chr(ord("A") + index)] = text.rstrip("。.")
        elif plain.keys() >= set(re.findall(_LETTER, letters[0])):
            parted = re.sub("(?<=[A-H])(?=[A-H])", "、", letters[0])
            texts[index] = (
                re.sub(_LETTER, lambda one: plain[one[0]], parted) + text[letters.end() :]
            )
    return texts
