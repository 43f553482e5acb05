"""What an evaluation finds, as results.json holds it."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, WrapSerializer

from earmark.config import Scale
from earmark.errors import UserError
from earmark.store.atomic import write_json

RESULTS = "results.json"
ONE_SCALE, SEVERAL_SCALES = 1, 2  # its formats

Unit = Literal["utterance", "speaker"]
UNITS: tuple[Unit, ...] = ("utterance", "speaker")
MEAN, LENGTH = "mean", "length"
YARDSTICKS = {MEAN: "training mean", LENGTH: "recording length"}
RAW = "_raw"  # ends the name of a system's scores before calibration

_Part = TypeVar("_Part")
OrEmpty = Annotated[  # in the file, a part that does not apply is {}
    _Part | None,
    BeforeValidator(lambda given: given or None),
    WrapSerializer(lambda part, serialise: {} if part is None else serialise(part)),
]


class Record(BaseModel):
    """Only the fields that were given are written."""

    model_config = ConfigDict(defer_build=True)


class Estimate(Record):
    """With its 95% interval. None where undefined, as the correlation of a constant is."""

    value: float | None
    low: float | None
    high: float | None
    p: float | None = None

    @property
    def above_zero(self) -> bool:
        return self.low is not None and self.low > 0

    @property
    def below_zero(self) -> bool:
        return self.high is not None and self.high < 0


Figures = dict[str, Estimate]  # by statistic: pearson, spearman, mae, rmse and so on
Levels = dict[Unit, Figures]


class Run(Record):
    recipe: str
    command: str
    versions: dict[str, str]
    commit: str | None


class Corpus(Record):
    simulated: bool
    utterances: int
    speakers: int
    hours: float
    unrated: int
    narrow_band: int
    folds: int | None  # None for a fixed split, and for outside predictions
    alignment: dict[str, int]  # stage 1's counts, if it ran
    by_site: bool = False  # each fold is whole sites
    outside: bool = False  # the predictions came with no folds
    unscored: int = 0  # rated test utterances that are left out, as some system gave no score


class Schedule(Record):
    features: str
    epochs: int
    batch_size: int
    versions: Literal["original", "draw", "all"]


class Setup(Record):
    """A plain description of a system or a yardstick."""

    unit: Unit = "utterance"  # "speaker" if it hears whole sittings
    title: str = ""  # in tables, if not its name
    remark: str = ""
    raw_title: str = ""  # if its scores before calibration deserve a row of their own
    raw_scale: str = ""  # the scale whose units those scores have
    model: str = ""  # the pretrained one
    schedule: Schedule | None = None
    kinds: dict[str, str] = {}  # of its "word" and "phone" scores: rated, calibrated or raw
    probe: bool = False  # a yardstick. Evaluation fills in this and the next.
    fallbacks: int = 0


class Raters(Record):
    """Mean Pearson r, as `pairwise` and `one_against_rest`, and the `ceiling` that follows."""

    count: int
    utterance: Figures
    speaker: Figures
    shared_speakers: int | None = None  # the most that any two raters both rated


class Comparison(Record):
    utterances: int = 0
    speakers: int = 0
    systems: dict[str, Levels] = {}
    differences: dict[str, dict[str, Levels]] = {}  # [a][b] is a minus b
    raters: OrEmpty[Raters] = None


class AgeGroup(Comparison):
    accuracy: dict[str, Figures]


class PartGroup(Record):
    """The words or the phones of some speakers."""

    items: int
    speakers: int
    systems: dict[str, Figures]  # `pearson_within` leaves out each utterance's own mean
    raters: Figures


class Parts(Record):
    kinds: dict[str, str]  # by system, as in `Setup`
    unscored: int  # rated ones that are left out, as some system gave no score
    groups: dict[str, PartGroup]  # "all", "children" and "adults". Empty if none is rated


class Subgroup(Record):
    column: str
    value: str
    speakers: int
    systems: dict[str, Figures]


class Agreement(Record):
    systems: dict[str, Figures] = {}
    raters: Figures = {}


class Coverage(Record):
    """The share of ratings that lie within a system's own intervals."""

    items: int
    overall: Estimate
    worst_third: Estimate
    width: Estimate  # the mean


class Probe(Record):
    title: str
    p: float  # corrected for the number of probes
    predicts: bool
    utterance: Figures
    speaker: Figures

    @property
    def r(self) -> Estimate:
        return best_r(self.speaker)


class Lead(Estimate):
    """A system's speaker r, less a probe's."""

    beats: bool


class Audit(Record):
    probes: dict[str, Probe]
    margins: dict[str, dict[str, Lead]]  # by system, then by probe
    skipped_columns: list[str]
    restating_columns: list[str] = []
    without_non_speech: int
    patients: OrEmpty[Comparison]
    findings: list[str]  # a warning for each probe that predicts the rating, as plain text


class Subset(Record):
    """Speakers' scores from some of their items, beside as many drawn at random."""

    items: float
    speakers: int
    spearman: Estimate
    rmse: Estimate
    random: Figures


class ShortTest(Subset):
    folds: int
    chosen: dict[str, int]  # how many folds chose each prompt or cluster class


class CurvePoint(Record):
    items: int
    spearman: Estimate
    rmse: Estimate


class Reduction(Record):
    curve: list[CurvePoint]
    fewest: int | None
    clusters: dict[str, OrEmpty[Subset]]
    short_test: OrEmpty[ShortTest]


class Spread(Record):
    """One figure over the seeds of training."""

    mean: float | None
    sd: float | None
    by_seed: dict[int, float | None]


class Results(Comparison):
    """For one scale. If no tested utterance has a rating, `systems` and all after it are empty."""

    format: int
    run: Run
    corpus: Corpus
    scale: Scale
    resamples: int
    setup: dict[str, Setup]
    cautions: list[str] = []
    parts: dict[str, Parts] = {}  # "word" and "phone", if a system scores them
    subgroups: dict[str, AgeGroup] = {}
    agreement: Agreement = Agreement()
    by_metadata: list[Subgroup] = []
    sites: list[Subgroup] = []  # from models that never heard the site. The value "" is all of them
    coverage: dict[str, dict[Unit, Coverage]] = {}
    audit: Audit | None = None
    reduction: dict[str, Reduction] = {}
    seeds: dict[str, dict[Unit, dict[str, Spread]]] = {}
    speaker_counts: dict[str, dict[str, Levels]] = {}  # by system, then by number
    copies: dict[str, dict[str, dict[str, Levels]]] = {}  # by system, test speech and training
    test_snr_db: float | None = None

    @property
    def names(self) -> list[str]:
        """Of the systems, without the yardsticks."""
        return [name for name, setup in self.setup.items() if not setup.probe]

    def most_accurate(self, names: list[str] | None = None) -> str:
        """By the error on speakers, which is defined even when a correlation is not."""
        return min(names or self.names, key=lambda n: self.systems[n]["speaker"]["rmse"].value or 0)

    def clearly_beats(self, name: str, other: str = MEAN) -> bool:
        """Whether the whole interval of the paired difference in speaker RMSE favours `name`."""
        return self.differences[name][other]["speaker"]["rmse"].below_zero

    def label(self, name: str) -> str:
        if name not in self.setup:
            name = name.removesuffix(RAW)
            return f"{name} ({self.setup[name].raw_title or 'raw'})"
        setup = self.setup[name]
        title = setup.title or YARDSTICKS.get(name, name)
        return f"{title} ({setup.remark})" if setup.remark else title


def best_r(figures: Figures) -> Estimate:
    """A probe's direct r where it has one, since pooling folds biases its held-out r downward."""
    return figures.get("direct") or figures["pearson"]


def write_results(path: Path, by_scale: dict[str, Results]) -> None:
    """One scale's keys lie at the top. With several, each scale's lie under `scales`."""
    dumped = {name: _dump(results) for name, results in by_scale.items()}
    first, *others = dumped.values()
    write_json(path, {"format": SEVERAL_SCALES, "scales": dumped} if others else first)


def read_results(path: str | Path) -> dict[str, Results]:
    """By the scale's name, from results.json or the folder that holds it."""
    path = Path(path) / RESULTS if Path(path).is_dir() else Path(path)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > SEVERAL_SCALES:
            raise UserError(f"{path} was written by a newer earmark. Upgrade to read it.")
        parts = stored["scales"].values() if "scales" in stored else [stored]
        return {each.scale.name: each for each in map(Results.model_validate, parts)}
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or is not earmark's. Re-run with --stage 5.") from None


def _dump(results: Results) -> dict[str, Any]:
    dumped = results.model_dump(mode="json", exclude_unset=True)
    return {"format": ONE_SCALE} | dumped | {"scale": results.scale.model_dump(mode="json")}
