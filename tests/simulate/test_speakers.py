import numpy as np

from earmark.phonetics.phones import phone_class
from earmark.phonetics.ppd import load_costs, typed_ppd
from earmark.simulate import hypernasality, intelligibility


def test_five_raters_of_38_children_agree_at_about_the_papers_figure():
    agreements = []
    for seed in range(10):
        children = hypernasality.make_speakers(38, 1, seed)
        assert sum(child.control for child in children) == 10
        ratings = [[int(c.items[0].cells[f"score_{n}"]) for c in children] for n in range(1, 6)]
        assert set(np.ravel(ratings)) == {0, 1, 2, 3, 4}
        agreements.append(np.corrcoef(ratings)[np.triu_indices(5, 1)].mean())
    assert 0.77 < np.mean(agreements) < 0.83


def test_nasality_reaches_high_vowels_then_low_vowels_then_voiced_stops():
    children = hypernasality.make_speakers(38, 30, 0)

    def nasalised(low, high):
        items = [item for c in children if low <= c.severity <= high for item in c.items]
        gestures = [g for item in items for word in item.words for g in word.gestures]
        return [
            np.mean([g.sound.nasal for g in gestures if phone_class(g.phone) == kind]) > 0.3
            for kind in ("high vowel", "low vowel", "voiced stop")
        ]

    assert nasalised(0, 0) == [False, False, False]
    assert nasalised(1.7, 2.2) == [True, False, False]
    assert nasalised(2.7, 3.2) == [True, True, False]
    assert nasalised(3.6, 4) == [True, True, True]


def test_the_papers_126_speakers_include_40_controls():
    assert sum(adult.control for adult in intelligibility.make_speakers(126, 1, 0)) == 40


def test_ppd_spreads_as_in_a_clinic():
    adults, costs = intelligibility.make_speakers(36, 52, 0), load_costs()
    scores = np.array(
        [
            np.mean([typed_ppd(i.cells["text"], i.cells["heard_2"], costs) for i in adult.items])
            for adult in adults
        ]
    )
    assert 0.2 < scores[[adult.control for adult in adults]].mean() < 0.5
    assert 2.5 < scores.max() < 3.7
    assert len({adult.items[0].cells["text"] for adult in adults}) == 36
