"""The order of visits, and when a change between two is claimed."""

import numpy as np
import pytest
from scored import recording, scale_model

from earmark.predict.visits import changes, compare, in_order


@pytest.mark.parametrize(
    "wanted",
    [
        ["2025-12-30", "2026-1-4", "2026-01-12"],
        ["30/12/2025", "04/01/2026", "12/01/2026"],
        ["30 Dec 2025", "4 Jan 2026"],
        ["week -1", "week 2", "Week 10"],
        ["V1", "V2", "V10"],
        ["1 month", "6 months", "12 months"],
        ["1", "1.5", "10"],
    ],
)
def test_dates_and_numbers_put_visits_in_order(wanted):
    assert in_order(reversed(wanted)) == wanted


@pytest.mark.parametrize(
    "given", [["pre", "post"], ["6 weeks", "3 months"], ["02/01/2026", "01/02/2026"], ["b", ""]]
)
def test_other_visits_keep_the_order_given(given):
    assert in_order(given) == given and in_order(given[::-1]) == given[::-1]


def visit(name, scores, texts="abcdefgh", **fields):
    return [recording(x, visit=name, text=t, **fields) for x, t in zip(scores, texts, strict=False)]


def test_only_the_shared_prompts_are_compared():
    change = compare(scale_model(), visit("1", [1, 1, 4], "abc"), visit("2", [1, 1, 0], "ABd"))
    assert (change.difference, change.shared_prompts, change.verdict) == (0, 2, "no clear change")
    apart = compare(scale_model(), visit("1", [3, 3], "ab"), visit("2", [1, 1], "cd"))
    assert (apart.difference, apart.shared_prompts, apart.verdict) == (-2, 0, "better")


def test_noise_and_rooms_seldom_pass_for_a_change():
    random, model = np.random.default_rng(0), scale_model()

    def claimed(true):
        rooms = random.normal(0, 0.1, 400)
        pairs = (random.normal([[2], [2 + true + room]], 0.2, (2, 4)) for room in rooms)
        found = [compare(model, visit("1", a), visit("2", b)).verdict for a, b in pairs]
        return 1 - found.count("no clear change") / len(found)

    assert 0.01 < claimed(0) < 0.1 and claimed(0.7) > 0.9


def test_no_verdict_is_given_for_flagged_speech_or_by_an_older_model():
    before = visit("1", [4, 4])
    for model, flags in ((scale_model(), ("noisy",)), (scale_model(rooms={}), ())):
        change = compare(model, before, visit("2", [0, 0], flags=flags))
        assert (change.difference, change.margin, change.verdict) == (-4, None, "cannot tell")


def test_visits_are_compared_with_the_next_and_the_first_with_the_last():
    heard = [*visit("3", [3]), *visit("1", [1]), *visit("2", [1]), *visit("1", [0], speaker="Bo")]
    found = [(c.before, c.after, c.verdict) for c in changes([scale_model()], heard)]
    assert found == [("1", "2", "no clear change"), ("2", "3", "worse"), ("1", "3", "worse")]
