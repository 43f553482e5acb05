import pytest
from helpers import ROOT

from earmark.config.files import Layers, read_config
from earmark.config.migration import settings_of_format_1
from earmark.errors import UserError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seed: 1\ntrain:\n  epoch: 3\n",
            r"c.yaml:3: train.epoch is not a setting. Did you mean epochs\?$",
        ),
        ("train:\n  epochs: many\n", "c.yaml:2: train.epochs is many"),
        ("folds: 1\n", "c.yaml:1: folds is 1. Use a whole number from 2, loso or site.$"),
        ("seed: 1\nseed: 2\n", "c.yaml:2: seed is set twice"),
        ("scale: {low: 5, high: 1}\n", "c.yaml:1: scale: low must be below high"),
        ("seed: [1\n", "c.yaml:2: .* Correct the YAML"),
        ("seed: !!python/object/apply:os.getpid []\n", "c.yaml:1: "),
    ],
)
def test_a_bad_config_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "c.yaml")


def test_paths_count_from_the_file_and_networks_inherit_from_train(tmp_path):
    (tmp_path / "c.yaml").write_text("lexicon: l.txt\ntrain: {epochs: 7}\nffdnn: {epochs: 2}\n")
    layers = Layers()
    layers.add_file(tmp_path / "c.yaml", tmp_path)
    config = layers.config()
    assert config.lexicon == tmp_path / "l.txt"
    assert (config.blstm_mean.epochs, config.ffdnn.epochs) == (7, 2)


def paper(recipe):
    layers = Layers()
    for name in ("default", "paper"):
        layers.add_file(ROOT / f"egs/{recipe}/conf/{name}.yaml", ROOT)
    return layers.config()


def test_the_paper_configs_hold_the_papers_schedules():
    mathad = paper("hypernasality")
    for network in (getattr(mathad, name) for name in mathad.systems if name != "acoustic"):
        assert (network.epochs, network.learning_rate, network.versions) == (20, 0.001, "all")
    quintas = paper("intelligibility")
    gru = quintas.bigru_attention
    assert (quintas.folds, gru.epochs, gru.batch_size, gru.decay_epochs) == (10, 200, 16, 50)
    assert (gru.final_learning_rate, gru.features, quintas.augment.enabled) == (
        1e-4,
        "fbank",
        False,
    )


def test_labels_laid_over_a_recipes_scale_set_its_range(tmp_path):
    (tmp_path / "c.yaml").write_text("scale: {labels: [none, mild, moderate, severe]}\n")
    layers = Layers()
    for file in (ROOT / "egs/hypernasality/conf/default.yaml", tmp_path / "c.yaml"):
        layers.add_file(file, tmp_path)
    assert layers.config().scale.label_values == {"none": 0, "mild": 1, "moderate": 2, "severe": 3}


@pytest.mark.parametrize(("stored", "now"), [("en", "en"), ("en-US", "und"), ("nl", "nl")])
def test_a_format_1_model_whose_hmms_learnt_letters_still_gets_letters(stored, now):
    assert settings_of_format_1({"language": stored})["language"] == now
