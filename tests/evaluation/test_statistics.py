import pytest

from cmrc.evaluation.statistics import interval_by_story, paired_test, sign_test


def test_questions_on_one_story_count_as_one_draw():
    right = [True] * 50 + [False] * 50
    assert interval_by_story(right, range(100)) == pytest.approx((0.4, 0.6), abs=0.011)
    assert interval_by_story(right, [7] * 50 + [9] * 50) == (0, 1)


def test_paired_test_matches_the_sign_test():
    first, second = [True] * 7, [False] * 5 + [True] * 2
    # Five wins and no losses: 2 of the 32 ways to swap them are as extreme.
    assert paired_test(first, second, range(7)) == pytest.approx(2 / 32, abs=0.005)
    assert paired_test(first, second, [0] * 7) == 1


@pytest.mark.parametrize(
    ("wins", "losses", "p"),
    [(0, 0, 1), (3, 3, 1), (0, 5, 2 / 32), (8, 2, 2 * (1 + 10 + 45) / 1024), (5098, 4902, 0.0512)],
)
def test_sign_test(wins, losses, p):
    assert sign_test(wins, losses) == pytest.approx(p, abs=1e-4)
