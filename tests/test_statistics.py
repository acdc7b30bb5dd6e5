import pytest

from cmrc._statistics import interval_by_story, paired_test


def test_questions_on_one_story_count_as_one_draw():
    right = [True] * 50 + [False] * 50
    assert interval_by_story(right, range(100)) == pytest.approx((0.4, 0.6), abs=0.011)
    assert interval_by_story(right, [7] * 50 + [9] * 50) == (0, 1)


def test_paired_test_matches_the_sign_test():
    first, second = [True] * 7, [False] * 5 + [True] * 2
    # Five wins and no losses: 2 of the 32 ways to swap them are as extreme.
    assert paired_test(first, second, range(7)) == pytest.approx(2 / 32, abs=0.005)
    assert paired_test(first, second, [0] * 7) == 1
