"""The soak's judgement tells leaks from noise."""

import random

import pytest

from soak.figures import ALLOWANCES, MB, judge

STATEMENTS_PER_ROUND = 14_000


def growing(name, figure):
    """What is found to grow in 30 rounds, if `figure` gives the values of one."""
    flat = dict.fromkeys((*ALLOWANCES, "heap"), 1)
    samples = [
        flat | {"round": number, "statements": number * STATEMENTS_PER_ROUND, name: figure(number)}
        for number in range(1, 31)
    ]
    return [name for name, _, is_too_high in judge(samples) if is_too_high]


def noise(number):
    return random.Random(number).uniform(-MB, MB)


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("net heap", lambda number: 40 * STATEMENTS_PER_ROUND * number + noise(number)),
        ("descriptors", lambda number: number // 2),
        ("threads", lambda number: number // 2),
    ],
)
def test_a_leak_shows(name, figure):
    assert growing(name, figure) == [name]


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("net heap", lambda number: 5 * MB * min(number, 8) + noise(number)),
        ("descriptors", lambda number: 2 * (number % 7 == 2)),
        ("threads", lambda number: 30 * (number > 18) + 5 * (number > 25)),
    ],
)
def test_warming_up_and_rare_jumps_do_not(name, figure):
    assert growing(name, figure) == []
