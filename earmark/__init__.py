"""Predict the scores that listeners give to speech.

model = earmark.load_model("exp/model")
scores = model.score("a.wav", "b.wav", speaker="Ada")
"""

from importlib import import_module

__version__ = "0.2.0.dev0"

TYPE_CHECKING = False  # as typing's own, which takes longer to import than all of this
if TYPE_CHECKING:
    from earmark.errors import UserError as UserError
    from earmark.evaluate.results import Results as Results
    from earmark.evaluate.results import read_results as read_results
    from earmark.experiment.study import run_study as run_study
    from earmark.predict.hearing import Attention as Attention
    from earmark.predict.model import Model as Model
    from earmark.predict.model import load_model as load_model
    from earmark.predict.results import RecordingScore as RecordingScore
    from earmark.predict.results import Scores as Scores
    from earmark.predict.results import SpeakerScore as SpeakerScore
else:
    _HOMES = {
        "UserError": "errors",
        "run_study": "experiment.study",
        **dict.fromkeys(["Results", "read_results"], "evaluate.results"),
        "Attention": "predict.hearing",
        **dict.fromkeys(["Model", "load_model"], "predict.model"),
        **dict.fromkeys(["RecordingScore", "Scores", "SpeakerScore"], "predict.results"),
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'earmark' has no attribute {name!r}")
        return getattr(import_module(f"earmark.{_HOMES[name]}"), name)
