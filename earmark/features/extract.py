"""Stage 3: features of every utterance and copy, in shards."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.augment.copies import Renderer
from earmark.augment.plan import Plan
from earmark.config import Config
from earmark.corpus.pcm import read_pcm
from earmark.corpus.tables import read_table, write_speakers, write_table
from earmark.features import arks
from earmark.features.kinds import (
    PINNED_MODEL,
    Extractor,
    kind_of,
    make_extractor,
    with_pinned_model,
)
from earmark.features.pretrained.names import pin
from earmark.jobs.progress import Progress
from earmark.jobs.shards import shard
from earmark.store.outputs import Output, stamped
from earmark.store.stamps import Freshness
from earmark.wording import count

_CARRIED_TABLES = ("wav.scp", "text", "utt2dur", "utt2uniq", "utt2warp", "utt2score", "spk2fold")


def begin(config: Config, kind: str, jobs: int, data: Path, out: Path) -> None:
    """Print how many jobs to run, and whether they run a pretrained model."""
    spec, output = kind_of(kind), Output(out)
    stamp = output.stamp(
        3,
        config.settings(*spec.settings),
        Freshness(config.settings()),
        stamped((data, 2)),
        spec.sources(config),
    )
    if spec.model and (name := spec.model(config)) and (pinned := pin(name)):
        stamp.settings[PINNED_MODEL] = pinned
    output.begin(stamp)
    print(min(jobs, len(Plan.read(data).originals)), "pretrained" if spec.pretrained else "plain")


def extract_shard(config: Config, kind: str, job: int, jobs: int, data: Path, out: Path) -> None:
    config = with_pinned_model(config, kind, Output(out).pending())
    spec, extractor, plan = kind_of(kind), make_extractor(kind, config), Plan.read(data)
    ids = sorted(plan.originals)
    ids = shard(ids, [plan.originals[id].num_samples for id in ids], job, jobs)
    texts, draft = read_table(data / "text"), Output(out).draft
    progress, index = Progress(kind), {}
    with (draft / f"feats.{job}.ark").open("wb") as ark:
        for done, id in enumerate(ids, start=1):
            versions = _versions(
                extractor, plan, id, texts[id], spec.has_copies(config), not spec.pretrained
            )
            for key, matrix in versions:
                offset = arks.append(ark, key, matrix)
                index[key] = f"feats.{job}.ark:{offset} {len(matrix)}"
            progress(done / len(ids))
    write_table(draft / f".index.{job}", index)


def _versions(
    extractor: Extractor, plan: Plan, id: str, text: str, with_copies: bool, can_warp: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """The original is read once, and its VTLP copies share its spectrum."""
    pcm = read_pcm(plan.audio(id))
    copies = plan.copies(id) if with_copies else []
    warped = {f"{id}-{copy.name}": copy.warp for copy in copies if copy.warp != 1}
    if warped and can_warp:
        matrices = extractor.extract_warped(pcm, [1.0, *warped.values()])
        yield from zip([id, *warped], matrices, strict=True)
    else:
        yield id, extractor.extract(pcm, text)
    render = Renderer(pcm)
    for copy in copies:
        if copy.warp == 1:
            yield f"{id}-{copy.name}", extractor.extract(render(copy), text)


def merge(jobs: int, data: Path, out: Path) -> None:
    output = Output(out)
    index: dict[str, str] = {}
    for job in range(1, jobs + 1):
        index |= read_table(output.draft / f".index.{job}")
    entries = {key: value.split() for key, value in index.items()}
    folder = out.absolute()
    write_table(output.draft / "feats.scp", {k: f"{folder}/{v[0]}" for k, v in entries.items()})
    write_table(output.draft / "utt2num_frames", {k: v[1] for k, v in entries.items()})

    speakers = read_table(data / "utt2spk")
    write_speakers(output.draft, {key: speakers[key] for key in entries})
    for name in _CARRIED_TABLES:
        if not (data / name).is_file():
            continue
        if len(entries) == len(speakers) or name.startswith("spk"):
            shutil.copyfile(data / name, output.draft / name)
        else:
            table = read_table(data / name)
            write_table(output.draft / name, {key: table[key] for key in entries if key in table})
    output.commit()
    print(f"{out}: features of {count(len(entries), 'utterance')}, copies included")
