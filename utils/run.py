#!/usr/bin/env python3
"""Runs jobs on this machine, like Kaldi's run.pl."""

import os
import sys

# In a checkout, the library is beside utils/. Once installed, python3 finds it unaided.
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))

from earmark.jobs.local import run_locally
from earmark.jobs.runner import main

if __name__ == "__main__":
    sys.exit(main(run_locally, __doc__))
