"""The whole config, and the sections that the papers' pipeline reads."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from earmark.config.audio import Align, Twins
from earmark.config.base import Section, UserPath
from earmark.config.language import Language
from earmark.config.pretrained import Encoder, Fusion, Gop, Nasality
from earmark.config.ratings import ONE_OR_MORE, Sheets

Dropout = Annotated[float, Field(ge=0, lt=1)]
Factor = Annotated[float, Field(ge=0.5, le=2)]
Warp = Annotated[float, Field(ge=0.8, le=1.25)]
Milliseconds = Annotated[int, Field(ge=0, multiple_of=10)]
SpectralKind = Literal["mfcc", "fbank"]
CopyKind = Literal["noise", "speed", "word_speed", "vtlp"]


class Hmm(Section):
    iterations: PositiveInt = 12
    gaussians: PositiveInt = 8
    training_minutes: PositiveFloat = 20


class Augment(Section):
    enabled: bool = True
    kinds: tuple[CopyKind, ...] = ("noise", "speed", "word_speed", "vtlp")  # the paper's four
    noise: UserPath | None = None
    snrs_db: tuple[float, ...] = (10, 15, 20)
    speeds: tuple[Factor, ...] = (0.8, 0.85, 0.9, 0.95, 1.05, 1.1, 1.15, 1.2)
    warps: tuple[Warp, ...] = (0.9, 0.95, 1.05, 1.1)
    rooms: Annotated[int, Field(ge=0, le=32)] = 2  # copies in other rooms, for `encoder`

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if any(len(set(each)) < len(each) for each in (self.snrs_db, self.speeds, self.warps)):
            raise ValueError("a value is listed twice")
        return self

    @property
    def room_copies(self) -> int:
        return self.rooms * self.enabled


class FrontEnd(Section):
    """What every system hears of a recording. A packed model keeps the values that it had."""

    margin_ms: Annotated[int, Field(ge=0, le=1000, multiple_of=10)] = 100  # kept round the speech
    sure_db: PositiveFloat = 12  # below the peak, as are the next two
    strong_db: PositiveFloat = 20
    faint_db: PositiveFloat = 30
    # White noise this far below the speech is added to MFCCs and filterbanks. It hides what a lower
    # gain does to the faintest sounds, and is quieter than nearly any room.
    floor_db: PositiveFloat = 55
    level: Annotated[float, Field(gt=0, le=1)] = 0.14  # loud frames' RMS, for a pretrained model
    longest_pause_ms: Annotated[Milliseconds, Field(ge=200)] | None = 500
    shortened_pause_ms: Annotated[Milliseconds, Field(le=200)] = 20  # what is left of a longer one
    mute_sounds: bool = True  # coughs, bangs and whatever else is not speech
    silent_tail: bool = True  # Whisper attends to silence after the speech, as in its training


class Fbank(Section):
    frame_length_ms: Annotated[int, Field(ge=17, le=32)] = 25  # all pad to a 512-point FFT
    mel_bins: Annotated[int, Field(ge=13, le=80)] = 40


class Mfcc(Fbank):
    frame_length_ms: Annotated[int, Field(ge=17, le=32)] = 20
    mel_bins: Annotated[int, Field(ge=13, le=80)] = 23


class Training(Section):
    """The `train` section, which each network's own section inherits from and may override."""

    features: SpectralKind = "mfcc"
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.001
    final_learning_rate: PositiveFloat | None = None
    decay_epochs: PositiveInt = 50
    decay_power: PositiveFloat = 0.9
    versions: Literal["original", "draw", "all"] = "draw"


class Ffdnn(Training):
    width: PositiveInt = 512
    dropout: Dropout = 0.5


class Blstm(Training):
    cells: PositiveInt = 128
    dropout: Dropout = 0.5


class Bigru(Training):
    cells: PositiveInt = 100
    layers: PositiveInt = 3
    dropout: Dropout = 0.0


class Xvector(Training):
    embeddings: UserPath | None = None  # spk_xvector.scp
    width: PositiveInt = 128
    embedding_dim: PositiveInt = 128
    head_epochs: PositiveInt = 150


class Studies(Section):
    """Extra fits that answer how many speakers to rate, and what the copies add."""

    speaker_counts: tuple[Annotated[int, Field(ge=3)], ...] = ()
    speaker_count_systems: tuple[str, ...] = ()
    copies_systems: tuple[str, ...] = ()
    test_noise: UserPath | None = None
    test_snr_db: float = 10
    sites: bool = True  # where the corpus has sites, each is also left out in turn


class Typical(Section):
    """Other, unrated speakers who join every fit's training, presumed to be typical."""

    corpus: UserPath | None = None
    speakers: PositiveInt = 60
    items: PositiveInt = 4  # of each speaker


class Scoring(Section):
    resamples: Annotated[int, Field(ge=200)] = 2000
    adult_age: PositiveFloat = 18
    audit: bool = True


class Pack(Section):
    system: str | None = None
    marks: bool = True  # of the training recordings, by which they can be known again
    credit: str = ""  # for the corpus, in the model's card


def _words(given: Any) -> list[object]:
    words = given if isinstance(given, list | tuple) else str(given).replace(",", " ").split()
    return list({str(word): word for word in words}.values())


class Config(Sheets):
    corpus: UserPath | None = None
    systems: Annotated[tuple[str, ...], Field(min_length=1)] = ("blstm_attention",)
    folds: Annotated[int, Field(ge=2)] | Literal["loso", "site"] = 5
    seeds: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_words), ONE_OR_MORE] = Field(
        default=(0,), alias="seed", min_length=1
    )
    cache: UserPath | None = None  # of features, shared between experiments
    language: Language = "en"
    lexicon: UserPath | None = None

    typical: Typical = Typical()
    twins: Twins = Twins()
    align: Align = Align()
    hmm: Hmm = Hmm()
    augment: Augment = Augment()
    front_end: FrontEnd = FrontEnd()
    mfcc: Mfcc = Mfcc()
    fbank: Fbank = Fbank()
    train: Training = Training()
    studies: Studies = Studies()
    score: Scoring = Scoring()
    pack: Pack = Pack()

    ffdnn: Ffdnn = Ffdnn()
    blstm_framewise: Blstm = Blstm()
    blstm_final: Blstm = Blstm()
    blstm_mean: Blstm = Blstm()
    blstm_attention: Blstm = Blstm()
    blstm_hierarchical: Blstm = Blstm()
    bigru_attention: Bigru = Bigru()
    xvector: Xvector = Xvector()
    encoder: Encoder = Encoder()
    gop: Gop = Gop()
    nasality: Nasality = Nasality()
    fusion: Fusion = Fusion()

    @model_validator(mode="before")
    @classmethod
    def _inherit_training(cls, given: dict[str, Any]) -> dict[str, Any]:
        shared = given.get("train", {})
        return given | {
            name: shared | own
            for name in cls.networks()
            if isinstance(shared, dict) and isinstance(own := given.get(name, {}), dict)
        }

    @property
    def seed(self) -> int:
        """The first, which deals the folds and the copies. The others only repeat the training."""
        return self.seeds[0]

    @classmethod
    def networks(cls) -> list[str]:
        fields = cls.model_fields.items()
        return [n for n, field in fields if isinstance(field.default, Training) and n != "train"]

    def settings(self, *keys: str) -> dict[str, Any]:
        """Values by dotted name, for stamps: those under the given keys, or else all."""
        flat = dict(_flatten(self.model_dump(mode="json")))
        flat |= {"seed": self.seed, "seeds": list(self.seeds)}
        flat["scales"] = [scale.name for scale in self.scales]
        return {
            name: value
            for name, value in flat.items()
            if not keys or any(f"{name}.".startswith(f"{key}.") for key in keys)
        }


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
