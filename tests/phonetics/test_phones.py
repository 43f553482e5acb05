import pytest

from earmark.phonetics.phones import PHONE_CLASSES, inventory, is_nasal, is_vowel, phone_class


def test_inventories_have_the_usual_sizes_and_every_phone_has_a_class():
    assert (len(inventory("en")), len(inventory("fr")), inventory("sw")) == (39, 36, ())
    for language in ("en", "fr"):
        assert {phone_class(p) for p in (*inventory(language), "sil")} == set(PHONE_CLASSES)


@pytest.mark.parametrize(
    ("expected", "labels"),
    [
        ("high vowel", "i iː y IY1 uw UH0_I"),
        ("low vowel", "a ɑ̃ oʊ AA AH0"),
        ("semivowel", "j l ʁ Y R"),
        ("voiced stop", "b ɡ dʒ JH"),
        ("voiced fricative", "ð ZH"),
        ("nasal", "ɲ NG"),
        ("unvoiced consonant", "t͡ʃ S HH"),
        ("silence", "sil SIL sp"),
        (None, "spn ж"),
    ],
)
def test_ipa_and_arpabet_labels_fall_in_the_papers_classes(expected, labels):
    assert {phone_class(label) for label in labels.split()} == {expected}


def test_french_has_fifteen_vowels_and_eight_nasal_phones():
    assert sum(map(is_vowel, inventory("fr"))) == 15
    assert set(filter(is_nasal, inventory("fr"))) == set(str.split("m n ɲ ŋ ɑ̃ ɛ̃ ɔ̃ œ̃"))
