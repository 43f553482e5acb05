"""TextGrids and CTMs as other tools write them."""

from types import SimpleNamespace

import pytest
from praatio import textgrid

from earmark.align.given import read_given
from earmark.config import Align
from earmark.corpus.ctm import read_ctm
from earmark.corpus.textgrids import read_textgrid
from earmark.errors import UserError

FORMS = ["long_textgrid", "short_textgrid"]
ODD = [(6.25e-05, 1.0, 'a "b" 3'), (1.0, 2.0, "item [2]:"), (2.5, 3.0, "! <exists>")]


def save(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.PointTier("tones", [(0.5, "H")], 0, 3))
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 3))
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


def given(folder, names, **settings):
    """The labels of Ada's words and phones, and the remarks. A tier's label is its number."""
    save(folder / "take.TextGrid", {name: [(1, 2, str(n))] for n, name in enumerate(names, 2)})
    utterance = SimpleNamespace(
        id="u", name="u", recording="take", speaker_name="Ada", offset=0, duration=3
    )
    remarks = []
    found = read_given(Align(words=folder, **settings), [utterance], remarks)
    return ["".join(t.label for t in level.get("u", [])) for level in found], "\n".join(remarks)


@pytest.mark.parametrize(
    ("names", "settings", "expected"),
    [
        (["Bob - words", "Bob - phones", "Ada - words", "Ada - phones"], {}, ["4", "5"]),
        (["Adam_words", "Adam_phones", "ada_words"], {}, ["4", ""]),
        (["Alphonse", "Ada"], {}, ["3", ""]),
        (["Word", "Phoneme", "Phonetic"], {}, ["2", "3"]),
        (["Word", "Phoneme", "Phonetic"], {"phone_tier": "phonetic"}, ["2", "4"]),
        (["word errors", "words"], {}, ["3", ""]),
        (["ORT-MAU", "KAN-MAU", "MAU"], {}, ["2", "4"]),
        (["A words", "A phones", "B words", "B phones"], {"word_tier": "B words"}, ["4", "5"]),
        (["INV", "CHI"], {"word_tier": 3}, ["3", ""]),
    ],
)
def test_one_tier_is_used_and_named(tmp_path, names, settings, expected):
    labels, remarks = given(tmp_path, names, **settings)
    assert labels == expected
    assert all(f'"{names[int(label) - 2]}"' in remarks for label in labels if label)
    assert "align.word_tier" in remarks


@pytest.mark.parametrize(
    ("names", "settings"),
    [(["INV", "CHI"], {}), (["INV words", "CHI words"], {}), (["INV", "CHI"], {"word_tier": "x"})],
)
def test_no_guess_is_made_between_speakers(tmp_path, names, settings):
    with pytest.raises(UserError, match=r'tier 2 "INV.* or tier 3 "CHI') as refusal:
        given(tmp_path, names, **settings)
    assert "align.word_tier" in str(refusal.value)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("ending", ["", "\n", "\r\n\r\n"])
def test_exponents_odd_labels_and_any_ending_are_read(tmp_path, form, ending):
    path = save(tmp_path / "a.TextGrid", {"words": ODD}, form)
    assert "6.25e-05" in path.read_text()
    path.write_text(path.read_text().rstrip() + ending)
    (tier,) = read_textgrid(path)
    assert [token[:3] for token in tier.tokens] == ODD


@pytest.mark.parametrize("form", FORMS)
def test_a_textgrid_cut_off_anywhere_is_refused(tmp_path, form):
    path = save(tmp_path / "a.TextGrid", {"words": ODD[:1], "phones": [(2, 3, "p")]}, form)
    whole = path.read_text().rstrip()
    for length in range(0, len(whole), 1 if "short" in form else 5):
        path.write_text(whole[:length])
        with pytest.raises(UserError, match=r"cut off|not a TextGrid"):
            read_textgrid(path)


def test_a_time_before_zero_keeps_its_sign(tmp_path):
    path = save(tmp_path / "a.TextGrid", {"words": [(0, 3, "a")]})
    path.write_text(path.read_text().replace("xmin = 0", "xmin = -1.5"))
    assert read_textgrid(path)[0].tokens[0].start == -1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '<?xml version="1.0"?>\n' + '<TIME_SLOT TIME_VALUE="5"/>\n' * 900,
            ":1: .*not a CTM.*ELAN",
        ),
        ("a 1 0 1 w\n" * 900 + "a 1 0,5 1 w\n" * 300, ":901: expected .* 300 lines .* 902"),
    ],
    ids=["elan", "commas"],
)
def test_a_file_that_is_no_ctm_gets_one_line(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(UserError, match=f"^[^\n]*{message}[^\n]*$"):
        read_ctm(tmp_path / "a")
