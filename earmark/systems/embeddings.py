"""A user's own speaker embeddings, from a spk_xvector.scp."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.kaldi_import import audio_bases
from earmark.corpus.tables import read_user_table
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems, UserError
from earmark.features.arks import find_ark, read_entry


def embedding_files(config: Config) -> list[Path | None]:
    """The scp and its arks, for the stamp."""
    if (scp := config.xvector.embeddings) is None:
        return []
    arks = set()
    for location, _ in read_user_table(scp, Problems()).values():
        with suppress(UserError):  # `read_embeddings` reports it, with its line
            arks.add(find_ark(location, audio_bases(scp.parent)))
    return [scp, *filter(Path.is_file, sorted(arks))]


def read_embeddings(scp: Path, sittings: list[Utterance]) -> np.ndarray:
    """[sittings, dims], given one utterance of each. A visit's key is <speaker>-<visit>."""
    problems, vectors = Problems(), []
    table = read_user_table(scp, problems)
    for u in sittings:
        keys = [f"{name}-{u.visit}" if u.visit else name for name in (u.speaker_name, u.speaker)]
        if not (key := next((key for key in keys if key in table), None)):
            problems.add(scp, f"has no x-vector for {keys[1]}. Add one.")
            continue
        location, place = table[key]
        try:
            vectors.append(read_entry(location, audio_bases(scp.parent)).ravel())
            if vectors[-1].shape != vectors[0].shape or not np.isfinite(vectors[-1]).all():
                raise UserError(
                    "this x-vector differs in size, or is not finite. Extract it again."
                )
        except UserError as error:
            problems.add(place, error)
    problems.raise_if_any()
    return np.stack(vectors)
