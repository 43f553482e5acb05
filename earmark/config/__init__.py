"""Every setting, with its default. docs/config.md says which ones the papers state."""

from earmark.config.audio import Align
from earmark.config.ratings import Scale
from earmark.config.settings import Augment, Config, Fbank, FrontEnd, Hmm, Training

__all__ = ["Align", "Augment", "Config", "Fbank", "FrontEnd", "Hmm", "Scale", "Training"]
