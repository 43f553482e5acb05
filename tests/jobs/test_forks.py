import os
import signal

import pytest

from earmark.errors import UserError
from earmark.jobs import forks, progress


def test_one_share_starts_no_process_and_a_killed_process_is_named():
    assert list(forks.spread(lambda _: os.getpid(), [0], 8)) == [os.getpid()]
    assert os.getpid() not in list(forks.spread(lambda _: os.getpid(), [0, 1], 2))
    with pytest.raises(UserError, match="--nj"):
        list(forks.spread(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0, 1], 2))


def test_progress_in_a_file_is_silent_on_short_work_and_sparing_on_long(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    show = progress.ProgressLine()
    for done in range(1, 101):
        now[0] = done
        show(done, 100)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "15 of 100 recordings scored, about 1:25 left" and len(lines) == 3
