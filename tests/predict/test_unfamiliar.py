"""Speech in another language, from stage 7's limit to the flag."""

from packing import Study
from tiny_models import save_whisper

import earmark
from earmark.simulate.corpus import simulate


def test_the_training_speech_sets_the_limit_and_only_sentences_are_held_to_it(tmp_path):
    sheet = simulate("hypernasality", tmp_path / "corpus", speakers=4, items=2)
    save_whisper(tmp_path / "whisper")
    encoder = {"model": str(tmp_path / "whisper")}
    study = Study(tmp_path, sheet, systems=["encoder"], encoder=encoder)
    model = earmark.load_model(study.pack("encoder"), trust_prompts=True)

    def is_foreign(text):
        return any("language" in each.what for each in model.score(study.wavs[0], text=text).asides)

    reference = model.manifest.reference
    assert reference.language_limit <= -3
    certain = reference.model_copy(update={"language_limit": 0})
    model.manifest = model.manifest.model_copy(update={"reference": certain})
    assert is_foreign(study.rows[0]["text"]) and not is_foreign("kite")
