"""Stage 3: features of every utterance and copy, in shards. None is computed twice."""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path

import numpy as np

from earmark.augment.copies import Copy, Renderer
from earmark.augment.plan import NOISE_BANK, Plan
from earmark.config import Config
from earmark.corpus.tables import read_table, read_user_table, write_speakers, write_table
from earmark.errors import Problems
from earmark.features import arks
from earmark.features.kinds import PINNED_MODEL, kind_of, make_extractor, with_pinned_model
from earmark.features.pretrained.names import pin
from earmark.jobs.progress import Progress
from earmark.jobs.shards import shard
from earmark.store import provenance
from earmark.store.cache import Cache, Piece, PieceWriter, share
from earmark.store.outputs import Output, stamped
from earmark.store.stamps import Freshness, digest_of, sha256_of
from earmark.wording import count

_CARRIED_TABLES = ("wav.scp", "segments", "text", "utt2dur", "utt2warp", "utt2score", "spk2fold")


def begin(config: Config, kind: str, jobs: int, data: Path, out: Path) -> None:
    """Print how many jobs to run, and whether they run a pretrained model."""
    spec, output = kind_of(kind), Output(out)
    inputs = stamped((data, 1 if spec.has_copies(config) else 0))
    settings, freshness = config.settings(*spec.settings), Freshness(config.settings())
    stamp = output.stamp(3, settings, freshness, inputs, spec.sources(config))
    if spec.model and (name := spec.model(config)) and (pinned := pin(name, config.language)):
        stamp.settings[PINNED_MODEL] = pinned
    stamp.name_work(provenance.code("features", "augment", "phonetics", "corpus"))
    plan = Plan.read(data)
    stamp.add_sources(plan.sources())
    output.begin(stamp)
    print(min(jobs, len(plan.originals)), "pretrained" if spec.pretrained else "plain")


@dataclass
class _Version:
    """An original or a copy: its stored matrix, or else what that is to be made from."""

    id: str
    original: str
    key: str
    piece: Piece | None
    is_new: bool
    speech: tuple[np.ndarray, str] | None = None


class _Shard:
    def __init__(self, config: Config, kind: str, data: Path, out: Path) -> None:
        stamp = Output(out).pending()
        self.config = with_pinned_model(config, kind, stamp)
        self.spec, self.plan = kind_of(kind), Plan.read(data)
        self.extractor = make_extractor(kind, self.config)
        self.method = digest_of(stamp.work, self.extractor.arithmetic())
        self.shared = config.cache / f"{kind}-{self.method[:16]}" if config.cache else None
        self.cache = Cache(filter(None, [self.shared, out]))
        self.noise = sha256_of(data / NOISE_BANK) if (data / NOISE_BANK).is_file() else ""

    def pieces(self, ids: list[str]) -> Iterator[tuple[_Version, Piece]]:
        versions, ahead = tee(version for id in ids for version in self._versions(id))
        made = self.extractor.extract_all(v.speech for v in ahead if v.speech)
        for version in versions:
            yield version, version.piece or _piece(next(made))

    def _versions(self, id: str) -> Iterator[_Version]:
        """The original is read once, and its VTLP copies share its spectrum."""
        pcm, text = self.plan.samples(id), self.plan.text(id)
        copies = self.plan.copies(id) if self.spec.has_copies(self.config) else []
        warped = [] if self.spec.pretrained else [copy for copy in copies if copy.warp != 1]
        heard = digest_of(
            self.method, hashlib.sha256(pcm.tobytes()).hexdigest(), self.spec.reads_text and text
        )

        def find(copy: Copy) -> _Version:
            nameless = replace(copy, name="", noise=copy.noise and (self.noise or copy.noise))
            key = hashlib.sha256(f"{heard} {nameless}".encode()).hexdigest()[:32]
            piece = self.cache.get(key)
            return _Version(f"{id}-{copy.name}" if copy.name else id, id, key, piece, not piece)

        first = list(map(find, [Copy(""), *warped]))
        if warped and any(version.is_new for version in first):
            matrices = self.extractor.extract_warped(pcm, [1.0, *(copy.warp for copy in warped)])
            for version, matrix in zip(first, matrices, strict=True):
                version.piece = _piece(matrix)
        elif first[0].is_new:
            first[0].speech = pcm, text
        yield from first
        render = Renderer(pcm)
        for copy in (copy for copy in copies if copy.warp == 1):
            version = find(copy)
            version.speech = (render(copy), text) if version.is_new else None
            yield version


def _piece(matrix: np.ndarray) -> Piece:
    return Piece(arks.encode(matrix), str(len(matrix)))


def extract_shard(config: Config, kind: str, job: int, jobs: int, data: Path, out: Path) -> None:
    work, progress = _Shard(config, kind, data, out), Progress(kind)
    ids = sorted(work.plan.originals)
    ids = shard(ids, [work.plan.originals[id].num_samples for id in ids], job, jobs)
    done = {id: number / len(ids) for number, id in enumerate(ids, start=1)}
    path, index, keys = Output(out).draft / f"feats.{job}.ark", {}, []
    with path.open("wb") as ark:
        writer = PieceWriter(ark)
        for version, piece in work.pieces(ids):
            ark.write(f"{version.id} ".encode())
            place = f"{path.name}:{writer.add(version.key, piece)}"
            fields = place, piece.note, version.original, version.key, f"{version.is_new:d}"
            index[version.id] = " ".join(fields)
            keys.append((version.key, version.is_new))
            progress(done[version.original])
    writer.write_index(path)
    if work.shared:
        there = Cache([work.shared])
        if unshared := [key for key, is_new in keys if is_new or key not in there]:
            share(Cache([path.parent]), unshared, work.shared)
    write_table(path.with_name(f".index.{job}"), index)


def merge(jobs: int, data: Path, out: Path) -> None:
    output = Output(out)
    index: dict[str, str] = {}
    for job in range(1, jobs + 1):
        index |= read_table(output.draft / f".index.{job}")
    ids = sorted(index)
    places, frames, originals, keys, new = zip(*(index[id].split() for id in ids), strict=True)
    folder = out.absolute()
    for name, values in {
        "feats.scp": [f"{folder}/{place}" for place in places],
        "utt2num_frames": frames,
        "utt2uniq": originals,
    }.items():
        write_table(output.draft / name, dict(zip(ids, values, strict=True)))
    _carry_tables(data, output.draft, ids)

    stamp = output.pending()
    stamp.work = digest_of(ids, keys)
    output.commit(stamp)
    copies = ", copies included" if originals != tuple(ids) else ""
    tally = f"{new.count('1'):,} extracted, {new.count('0'):,} reused"
    print(f"{out}: features of {count(len(ids), 'utterance')}{copies}; {tally}")


def _carry_tables(data: Path, out: Path, ids: list[str]) -> None:
    speakers = {
        id: value for id, (value, _) in read_user_table(data / "utt2spk", Problems()).items()
    }
    write_speakers(out, {id: speakers[id] for id in ids})
    for name in _CARRIED_TABLES:
        if not (data / name).is_file():
            continue
        if len(ids) == len(speakers) or name.startswith("spk"):
            shutil.copyfile(data / name, out / name)
        else:
            table = read_table(data / name)
            write_table(out / name, {id: table[id] for id in ids if id in table})
