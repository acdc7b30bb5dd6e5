import pytest

from cmrc.preprocess.formats.doc_query import read_questions
from cmrc.submission.timing import SERVER_RATE, estimate, write_sample
from cmrc.submission.trial import Cost
from cmrc.support.errors import Faults


@pytest.mark.parametrize(("faster", "on_server"), [(5, 5 * 304), (0.5, 304)])
def test_start_up_is_paid_once_and_the_rest_is_shared_among_cores(faster, on_server):
    runs = [(100, Cost(55, 104, 0)), (200, Cost(105, 204, 0))]
    timing = estimate(Cost(5, 4, 0), runs, faster * SERVER_RATE)
    # A question takes half a second, and one core-second. On ten cores: 4 + 3,000 / 10.
    assert (timing["seconds"], timing["core_seconds"]) == (5 + 1500, 3000)
    assert timing["seconds_on_server"] == on_server


def test_the_sample_is_like_the_contests_files(tmp_path):
    path, count = write_sample(tmp_path, slow=True)
    examples = list(read_questions(path, Faults(strict=True)))
    assert len({example.passage.source for example in examples}) == count
    assert sum(example.is_cloze for example in examples) == count / 2
    assert all(320 <= len(example.passage.keys) < 340 for example in examples)
