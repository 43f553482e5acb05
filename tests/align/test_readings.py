import numpy as np
import pytest

from earmark.align.graph import STATES, build_graph
from earmark.align.search import best_paths
from earmark.phonetics.lexicon import Lexicon, words_of
from earmark.phonetics.phones import SILENCE, inventory

PHONES = [SILENCE, *inventory("en")]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1990", "nineteen ninety"),
        ("1990", "one thousand nine hundred and ninety"),
        ("5:00", "five o'clock"),
        ("$5.50", "five dollars fifty"),
        ("20%", "twenty percent"),
        ("9637", "nine six three seven"),
        ("9637", "nine | six | three | seven"),
    ],
)
def test_the_graph_has_a_path_for_each_usual_reading(written, said):
    lexicon = Lexicon("en")
    words = f"say {said} now".split()
    phones = [p for w in words for p in ([SILENCE] if w == "|" else lexicon.pronounce(w)[0])]
    pdfs = [STATES * PHONES.index(phone) + state for phone in phones for state in range(STATES)]
    scores = 10 * np.eye(STATES * len(PHONES), dtype=np.float32)[pdfs]

    prompt = lexicon.pronounce_all(words_of(f"Say {written} (coughs) now", "en"))
    graph = build_graph(prompt, lambda phone: STATES * PHONES.index(phone))
    (nodes,) = best_paths([graph], [scores])
    assert graph.pdfs[nodes].tolist() == pdfs
    assert {graph.units[(node - 1) // STATES].word for node in nodes} - {None} == {0, 1, 2}
