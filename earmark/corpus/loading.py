"""One way in for every kind of corpus."""

from pathlib import Path

from earmark.corpus.kaldi_import import read_kaldi
from earmark.corpus.lhotse_import import find_manifests, read_lhotse
from earmark.corpus.rows import Listing
from earmark.corpus.sheets import read_sheet
from earmark.errors import Problems, UserError


def read_any(corpus: Path, problems: Problems) -> Listing:
    if not corpus.exists():
        raise UserError(f"{corpus} does not exist. Correct --corpus.")
    if corpus.is_file():
        return read_sheet(corpus, problems)
    if (corpus / "wav.scp").is_file():
        return read_kaldi(corpus, problems)
    if find_manifests(corpus, "supervisions") or find_manifests(corpus, "cuts"):
        return read_lhotse(corpus, problems)
    raise UserError(
        f"{corpus} has no wav.scp and no lhotse manifests. For a sheet, give --corpus the file."
    )
