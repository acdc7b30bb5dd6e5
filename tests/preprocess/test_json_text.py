import pytest

from cmrc.preprocess.formats.fever import read_claims
from cmrc.preprocess.formats.layouts.detect import read_records
from cmrc.preprocess.formats.stories import read_stories
from cmrc.support.errors import Faults, InputError
from tests.helpers import write

TEXT = "海鸥\u200b会飞。"
ROW = f'{{"claim": "{TEXT}", "evidence": "{TEXT}", "text": "{TEXT}"}}'
READERS = [
    lambda path: [claim.text for claim in read_claims(path)],
    lambda path: [record.question for record in read_records(path)[1]],
    lambda path: [story.text for story in read_stories(path, Faults())],
]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("text", "count"),
    [
        (ROW, 1),
        (ROW.replace(", ", ",\n"), 1),
        (f"\n{ROW}\r\n\r\n\ufeff{ROW}\n\x1a", 2),
        (f"[{ROW}, {ROW}]", 2),
        (f"[{ROW}\n,{ROW}\n]", 2),
    ],
    ids=range(5),
)
def test_claims_questions_and_stories_are_read_by_one_rule(tmp_path, read, text, count):
    assert read(write(tmp_path / "rows.json", text)) == [TEXT] * count


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_broken_line_is_named(tmp_path, read, line):
    text = "\n".join(ROW[:-1] if number == line else ROW for number in (1, 2, 3))
    with pytest.raises(InputError, match=f":{line}: this is not JSON"):
        read(write(tmp_path / "rows.json", text))
