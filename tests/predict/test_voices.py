"""What scoring makes of the cutter's findings."""

import pytest
from helpers import RATE
from scipy.signal import lfilter

from earmark.align.cutting.script import Script
from earmark.align.cutting.takes import Cuts, Take
from earmark.predict.inputs import Inputs, Log
from earmark.predict.voices import Voices
from earmark.simulate.corpus import simulate


@pytest.mark.parametrize("is_sitting", [False, True])
def test_a_sentence_off_the_list_is_not_scored_as_a_vowel(is_sitting, tmp_path, monkeypatch):
    sheet = simulate("hypernasality", tmp_path / "corpus", speakers=1, items=1)
    pulses = [float(n % 100 == 0) for n in range(2 * RATE)]
    vowel = lfilter([0.05], [1, -1.85, 0.94], pulses)
    inputs = Inputs()
    inputs.read([*sheet.parent.glob("wav/*.wav"), (vowel, RATE)])
    cuts = Cuts(2, [Take(0.1, 1.5, "/a/")], is_sitting=is_sitting)
    monkeypatch.setattr(
        "earmark.predict.voices.Cutter.cut_entries", lambda _, entries, *rest: [cuts] * len(entries)
    )
    voices, script = Voices("en", lambda: None, True), Script(["/a/", "We eat eggs"])
    sentence, held = voices.cut_sittings(inputs.items, script, False, 1, None, Log())
    assert sentence == inputs.items[0] and held.text == "/a/"
