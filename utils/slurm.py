#!/usr/bin/env python3
"""Runs jobs on a slurm cluster, like Kaldi's slurm.pl."""

import os
import sys

# In a checkout, the library is beside utils/. Once installed, python3 finds it unaided.
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))

from earmark.jobs.runner import main
from earmark.jobs.slurm.backend import run_on_slurm

if __name__ == "__main__":
    sys.exit(main(run_on_slurm, __doc__))
