import itertools
import zipfile
from pathlib import Path

import pytest

from cmrc.preprocess.formats.sources import Source, pair_sources
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import open_bytes, sha256
from cmrc.support.parts import join_parts
from tests.helpers import STORY, STORY_ANSWERS, write, write_parts


def questions(source):
    found = source.examples(Faults(strict=True))
    return [(e.qid, e.passage.source, e.question.source, e.answer) for e in found]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_cut_may_fall_inside_a_passage_a_line_or_a_character(tmp_path, encoding):
    data = STORY.read_text(encoding="utf-8").encode(encoding)
    expected = questions(Source(STORY, STORY_ANSWERS))
    for cut in [0, 1, *range(200, 206), len(data)]:
        parts = write_parts(tmp_path, data, cut)
        (source,) = pair_sources(parts, [STORY_ANSWERS], "--answers", None, True)
        assert questions(source) == expected


def test_long_parts_are_read_whole(tmp_path):
    data = b"".join(b"%d\n" % number for number in range(400_000))
    (path,) = join_parts(write_parts(tmp_path, data, 1_500_000))
    with open_bytes(path) as stream:
        assert stream.read(200_000) == data[:200_000]
        assert stream.read() == data[200_000:]


@pytest.mark.parametrize(
    ("named", "joined"),
    [
        ("a.part.1 b a.part.0", "a.part.0-1 b"),
        ("a.part.10 a.part.9", "a.part.9-10"),
        ("a.part.09 a.part.10", "a.part.09-10"),
        ("a.part.0 a.part.0 a.part.1 a.part.1", "a.part.0-1 a.part.0-1"),
        ("a.part.0 a.part.2 a.part.3", "a.part.0 a.part.2-3"),
        ("a.part.0 b.part.1 other/a.part.1", "a.part.0 b.part.1 other/a.part.1"),
        ("a.part.0 a.part.01", "a.part.0 a.part.01"),
        ("a.part.0-1", "a.part.0-1"),
    ],
)
def test_only_consecutive_parts_of_one_file_are_joined(named, joined):
    named, joined = ([Path(f"{name}.zip") for name in text.split()] for text in (named, joined))
    assert join_parts(named) == joined


def test_parts_with_answer_files_of_their_own_stay_apart(tmp_path):
    parts, other = write_parts(tmp_path, STORY.read_bytes(), 200), write(tmp_path / "a", "")
    for answers, count in (([STORY_ANSWERS, other], 2), ([other, other], 1)):
        assert len(pair_sources(parts, answers, "--answers", None, False)) == count


def test_each_part_counts_in_the_checksum_and_a_bad_one_is_named(tmp_path):
    parts = write_parts(tmp_path, STORY.read_bytes(), 200)
    (path,) = join_parts(parts)
    checksums = [sha256(path)]
    for part in parts:
        with zipfile.ZipFile(part, "a") as archive:
            archive.comment = b"changed"
        checksums.append(sha256(path))
    assert all(one != other for one, other in itertools.pairwise(checksums))
    parts[1].write_bytes(parts[1].read_bytes()[:-40])
    with pytest.raises(InputError, match=r"part\.1\.zip: the archive is damaged"):
        questions(Source(path, STORY_ANSWERS))
