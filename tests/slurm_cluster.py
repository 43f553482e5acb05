"""A pytest plugin: a private one-node slurm on loopback, for the tests that ask for `slurm`."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo")
START_SECONDS = 60

# The node's size is declared, not real, so that tests behave alike on any machine.
CONF = """\
ClusterName=earmark
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=5
MaxArraySize=6
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4 RealMemory=64000
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE State=UP
PartitionName=short Nodes=node MaxTime=1 State=UP
"""


class CannotStart(Exception):
    pass


@pytest.fixture(scope="session")
def slurm():
    """Variables to add to the environment. Each xdist worker gets a cluster of its own.

    The node has 4 CPUs and 64 GB, and an array holds at most 6 tasks. The partitions are
    `main`, the default, and `short`, which has a limit of one minute.
    """
    yield from running_cluster()


@pytest.fixture
def small_slurm():
    """As `slurm`, but it holds five jobs in all, counting those that ended in the last 2 s."""
    yield from running_cluster("MaxJobCount=6\nMinJobAge=2\n")


def running_cluster(settings=""):
    with ExitStack() as cleanup:
        try:
            variables = start_cluster(cleanup, settings)
        except CannotStart as reason:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))
        yield variables


def start_cluster(cleanup, settings):
    missing = [name for name in PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]
    if missing:
        raise CannotStart(f"slurm is not installed (no {missing[0]}): apt install slurm-wlm munge")
    address = loopback_address()
    # Not pytest's own folder, whose path can be too long for a socket.
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    folder.chmod(0o711)  # munged insists that its socket can be reached
    (folder / "state").mkdir()
    (folder / "spool").mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    conf = CONF.format(
        host=host, address=address, user=user, ports=free_ports(address), folder=folder
    )
    (folder / "slurm.conf").write_text(conf + settings)
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    environment = variables | {"PATH": SEARCH_PATH}
    daemons = {}

    def start(name, *flags):
        with (folder / f"{name}.out").open("w") as log:
            daemons[name] = subprocess.Popen(
                [name, *flags], env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        cleanup.callback(stop, daemons[name])

    def ask(*command):
        with suppress(subprocess.TimeoutExpired):
            return subprocess.run(command, env=environment, capture_output=True, timeout=5).stdout

    def wait_until(ready):
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            dead = [name for name, daemon in daemons.items() if daemon.poll() is not None]
            if dead or time.monotonic() > deadline:
                name = (dead or list(daemons))[-1]
                said = (folder / f"{name}.out").read_text().strip()[-500:]
                raise CannotStart(f"this user cannot start {name}: {said}")
            time.sleep(0.1)

    def drain():
        ask("scancel", f"--user={user}")
        with suppress(CannotStart):
            wait_until(lambda: not ask("squeue", "--noheader"))

    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
    wait_until((folder / "munge.socket").exists)
    start("slurmctld", "-D")
    start("slurmd", "-D", "-N", "node")
    wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == b"idle\n")
    cleanup.callback(drain)
    return variables


def loopback_address():
    """The daemons listen on the address of the host's name, whatever the configuration says."""
    with suppress(OSError):
        address = socket.gethostbyname(socket.gethostname())
        if address.startswith("127."):
            return address
    raise CannotStart(
        "slurm would listen beyond loopback: map this host to 127.0.0.1 in /etc/hosts"
    )


def free_ports(address):
    with socket.socket() as first, socket.socket() as second:
        first.bind((address, 0))
        second.bind((address, 0))
        return first.getsockname()[1], second.getsockname()[1]


def stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(10)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
