"""Audio, sheets, Kaldi tables, lhotse manifests and folds."""
