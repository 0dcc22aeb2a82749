"""Running small programs in a real sandbox, and finding what a process left behind."""

import contextlib
import os
import signal
import subprocess
import textwrap
import time
from pathlib import Path

from patchwarden.sandbox import Job, Limits
from patchwarden.sandbox.kernel import cgroup_files
from support.images import shared_image


def job(code, *, program="python", wall_ms=30_000, memory_mb=128, limits=None, **options):
    image = shared_image()
    flags = ("-I", "-S", "-c") if program == "python" else ("-e",)
    prelude = "import os, sys, time\n" if program == "python" else ""
    return Job(
        image=image,
        argv=(image.programs[program], *flags, prelude + textwrap.dedent(code)),
        limits=Limits(wall_ms=wall_ms, memory_mb=memory_mb, **(limits or {})),
        **options,
    )


def cgroups_made_by(pid):
    parents = cgroup_files.locate().values()
    return [path for parent in parents for path in parent.glob(f"patchwarden-*-{pid}-*")]


def processes_marked(mark):
    """The live processes that have `mark` in their command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if mark.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def podman_storage(folder):
    """Variables that give podman an empty image and container store in `folder`."""
    config = folder / "storage.conf"
    config.write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
        '[storage.options]\nskip_mount_home = "true"\n'
    )
    variables = {"CONTAINERS_STORAGE_CONF": str(config)}
    try:
        yield variables
    finally:
        command = ["podman", "rmi", "--all", "--force"]
        subprocess.run(command, env=os.environ | variables, capture_output=True)


def heed_ctrl_c():
    """A `preexec_fn`: a shell starts its background jobs, and so pytest, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
