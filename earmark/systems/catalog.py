"""Every system by name, with what the stages must know before they import it."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from earmark.config import Config, Training
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.features.kinds import gop_kinds

if TYPE_CHECKING:
    from earmark.systems.base import System

HMM_SETTINGS = ("hmm", "language", "lexicon")

Unit = Literal["utterance", "speaker"]
Attention = Literal["frames", "pairs"]  # a weight for each frame, or for each pair of them


@dataclass(frozen=True)
class Spec:
    implementation: str  # module:Class
    settings: tuple[str, ...]  # the config keys that change its fit
    features: Callable[[Config], list[str]] = lambda config: []  # kinds that stage 3 must make
    sources: Callable[[Config], list[Path | None]] = lambda config: []  # the user's files it reads
    check: Callable[[Config, list[Utterance]], None] = lambda config, corpus: None  # before stage 4
    unit: Unit = "utterance"
    model: Callable[[Config], str | None] = lambda config: None  # its pretrained model
    network: Callable[[Config], Training | None] = lambda config: None  # what it trains by epochs
    attention: Attention | None = None
    raw_title: str = ""  # if its scores before calibration deserve a row of their own
    raw_scale: str = ""  # the scale whose units those scores have
    raw_is_goodness: bool = False  # before calibration, a higher score is better speech
    unpackable: Callable[[Config], str] = lambda config: ""  # why it cannot score new speech
    needs_ratings: bool = True
    needs_text: bool = False
    shares_scales: bool = False  # it also learns from the ratings of the run's other scales
    cheap: bool = False  # to refit, and so a default member of a stack
    stacked: bool = False  # fitted on other systems' predictions


def _network(name: str, unit: Unit = "utterance", attention: Attention | None = None) -> Spec:
    return Spec(
        "earmark.systems.neural:NetworkSystem",
        settings=(name,),
        features=lambda config: [getattr(config, name).features],
        unit=unit,
        network=lambda config: getattr(config, name),
        attention=attention,
    )


CATALOG = {
    "ffdnn": _network("ffdnn"),
    "blstm_framewise": _network("blstm_framewise"),
    "blstm_final": _network("blstm_final"),
    "blstm_mean": _network("blstm_mean"),
    "blstm_attention": _network("blstm_attention", attention="frames"),
    "blstm_hierarchical": _network("blstm_hierarchical", "speaker", attention="frames"),
    "bigru_attention": _network("bigru_attention", attention="pairs"),
    "wagner_fischer": Spec(
        "earmark.systems.wagner_fischer:WagnerFischer",
        settings=(*HMM_SETTINGS, "ppd_costs"),
        sources=lambda config: [config.lexicon, config.ppd_costs],
        raw_title="raw distance",
        raw_scale="PPD",
        needs_ratings=False,
        needs_text=True,
    ),
    "xvector": Spec(
        "earmark.systems.xvector:Xvector",
        settings=("xvector",),
        features=lambda config: [] if config.xvector.embeddings else [config.xvector.features],
        sources=lambda config: resolve_name("earmark.systems.embeddings:embedding_files")(config),
        unit="speaker",
        network=lambda config: None if config.xvector.embeddings else config.xvector,
        unpackable=lambda config: (
            "it reads the training corpus's own embeddings" if config.xvector.embeddings else ""
        ),
    ),
    "acoustic": Spec(
        "earmark.systems.acoustic:Acoustic",
        settings=(),
        features=lambda config: ["acoustic"],
        cheap=True,
    ),
    "encoder": Spec(
        "earmark.systems.encoder:Encoder",
        settings=("encoder", *HMM_SETTINGS),
        sources=lambda config: [config.lexicon],
        features=lambda config: ["encoder"] + ["rooms"] * bool(config.augment.room_copies),
        shares_scales=True,
        model=lambda config: config.encoder.model,
        cheap=True,
    ),
    "gop": Spec(
        "earmark.systems.gop:Gop",
        settings=("gop", *HMM_SETTINGS),
        features=gop_kinds,
        model=lambda config: config.gop.model,
        raw_is_goodness=True,
        sources=lambda config: [config.lexicon],
        needs_ratings=False,
        needs_text=True,
        cheap=True,
    ),
    "nasality": Spec(
        "earmark.systems.nasality:Nasality",
        settings=("nasality", *HMM_SETTINGS),
        sources=lambda config: resolve_name("earmark.systems.other_corpus:source_files")(config),
        check=lambda *given: resolve_name("earmark.systems.other_corpus:check_apart")(*given),
        needs_ratings=False,
        cheap=True,
    ),
    "fusion": Spec("earmark.systems.fusion:Fusion", settings=("fusion",), stacked=True),
}


def spec_of(name: str) -> Spec:
    if name not in CATALOG:
        near = get_close_matches(name, CATALOG, n=1)
        cure = f"Did you mean {near[0]}?" if near else f"Choose from: {' '.join(CATALOG)}."
        raise UserError(f"There is no system called {name}. {cure}")
    return CATALOG[name]


def make_system(name: str, config: Config) -> "System":
    return resolve_name(CATALOG[name].implementation)(name, config)


def members_of(name: str, config: Config) -> list[str]:
    """The systems that `name` stacks: those configured, else the run's cheap ones, else all."""
    if not CATALOG[name].stacked:
        return []
    others = [each for each in config.systems if not spec_of(each).stacked]
    members = config.fusion.members or [each for each in others if spec_of(each).cheap] or others
    if not members or not set(members) <= set(others):
        wanted = " ".join(members) or "encoder gop"
        raise UserError(f'{name} stacks other systems of the run. Use --systems "{wanted} {name}".')
    return sorted(members)


def parts_of(name: str, config: Config) -> list[str]:
    """Every system that runs when `name` scores, with `name` last."""
    return [*members_of(name, config), name]


def hears_whole_sittings(name: str, config: Config) -> bool:
    """Whether a speaker's score is made afresh from all items, and is not the mean of theirs."""
    return any(CATALOG[part].unit == "speaker" for part in parts_of(name, config))


def feature_kinds(config: Config) -> list[str]:
    """What stage 3 makes."""
    return list(dict.fromkeys(k for name in config.systems for k in spec_of(name).features(config)))
