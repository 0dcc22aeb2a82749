"""The OpenShell provider. A gateway may ignore a limit, so each is read back before a run."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from importlib.util import find_spec
from typing import TYPE_CHECKING

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.sandbox import (
    OPENSHELL_UPLOAD_BYTES,
    PRINTED_BYTES,
    START_SECONDS,
    STOP_SECONDS,
)
from patchwarden.limits.source import MIB
from patchwarden.sandbox import launch
from patchwarden.sandbox.cleanup import interrupted_once
from patchwarden.sandbox.image.runtimes import walk
from patchwarden.sandbox.image.store import require_intact
from patchwarden.sandbox.image.tarstream import Item, TarLink, write_tar
from patchwarden.sandbox.interface import DRIVER, SOURCE, Enforcement, Job, Limit, Outcome
from patchwarden.sandbox.kernel import cgroup_files
from patchwarden.sandbox.kernel.cgroup_files import CEILINGS, COUNTERS, V1, V2, Quota
from patchwarden.sandbox.process import STDERR
from patchwarden.sandbox.providers.openshell import swap
from patchwarden.sandbox.providers.openshell.guest import INPUT, UPLOAD

if find_spec("openshell") or TYPE_CHECKING:
    from patchwarden.sandbox.providers.openshell import gateway as gateway

Readings = dict[str, str | None]

_END_LEFTOVERS = "kill -s KILL 0"
"""A gateway keeps what a command leaves running, and reading the counters needs a process too."""

_PAUSE_SECONDS = 0.25


class OpenShell:
    """Runs the image in a sandbox of the gateway that OpenShell's CLI has selected.

    The gateway pulls the image, by digest, from the repository in PATCHWARDEN_OPENSHELL_REPOSITORY.
    """

    name = "openshell"

    def __init__(self) -> None:
        self._repository = os.environ.get("PATCHWARDEN_OPENSHELL_REPOSITORY", "")
        self._workspace = os.environ.get("PATCHWARDEN_OPENSHELL_WORKSPACE") or "default"
        self._swept = False

    def check(self) -> Enforcement:
        """Only a run can show which cgroup a gateway uses, so here the mechanism is `gateway`."""
        self._require_setup()
        with gateway.connect() as client:
            client.health()
        return Enforcement(provider=self.name, mechanism="gateway")

    @interrupted_once()
    def run(self, job: Job) -> Outcome:
        launch.validate(job)
        self._require_setup()
        require_intact(job.image)
        if "python" not in job.image.programs:
            raise gateway.unavailable("the image has no Python; use one from `image build`")
        spec = gateway.specification(
            f"{self._repository}@{job.image.digest}",
            job.limits.memory_mb,
            has=lambda path: os.path.lexists(job.image.rootfs / path[1:]),
        )
        with gateway.connect() as client:
            if not self._swept:
                gateway.sweep(client, self._workspace)
                self._swept = True
            with gateway.open_sandbox(client, self._workspace, spec) as remote:
                _upload(remote, job)
                quota, mechanism = _confirm_limits(_read_cgroup(remote, job), job)
                with remote.kept_closed():
                    return _follow(remote, job, quota, mechanism)

    def _require_setup(self) -> None:
        if not find_spec("openshell"):
            cure = "install patchwarden with its `openshell` extra"
        elif not self._repository or "@" in self._repository:
            cure = (
                "push the image where the gateway can pull it, and set "
                "PATCHWARDEN_OPENSHELL_REPOSITORY to that repository, without a digest"
            )
        else:
            return
        raise CannotEvaluate(f"OpenShell is not set up; {cure}", code="sandbox_unavailable")


def _guest(job: Job, *arguments: str) -> list[str]:
    """A gateway may refuse a line break in an argument, so the script goes as one literal."""
    script = files(__package__).joinpath("guest.py").read_text()
    python = job.image.programs["python"]
    return [python, "-I", "-S", "-X", "utf8", "-c", f"exec({script!r})", *arguments]


def _upload(remote: "gateway.Remote", job: Job) -> None:
    items: dict[str, Item] = {INPUT[1:]: launch.GO + job.stdin}
    items |= {f"{DRIVER[1:]}/{name}": content for name, content in job.files.items()}
    items |= {f"{DRIVER[1:]}/{name}": TarLink(target) for name, target in job.links.items()}
    if job.source is not None:
        items |= dict(walk(job.source.resolve(), SOURCE[1:], keep_links=True, keep_caches=True))
    digest = hashlib.sha256()
    with tempfile.TemporaryFile() as archive:
        write_tar(archive, items)
        archive.seek(0)
        while piece := archive.read(OPENSHELL_UPLOAD_BYTES):
            digest.update(piece)
            remote.ask(["/bin/sh", "-c", f"PATH=/usr/bin:/bin; exec cat >>{UPLOAD}"], piece)
    remote.ask(_guest(job, "unpack", digest.hexdigest()))


def _read_cgroup(remote: "gateway.Remote", job: Job) -> Readings:
    answer = remote.ask(_guest(job, "cgroup", *CEILINGS, *COUNTERS, *swap.PEAKS))
    what = "the sandbox's cgroup"
    try:
        return strict_json.convert(strict_json.loads(answer, what=what), Readings, what=what)
    except InputError as error:
        raise gateway.unavailable(f"{what} could not be read; check the gateway") from error


def _confirm_limits(readings: Readings, job: Job) -> tuple[Quota, str]:
    """The sandbox's limits, and their mechanism. The process limit is the gateway's to choose."""
    mechanism = V1 if readings.get("memory.limit_in_bytes") else V2
    processes = (readings.get("pids.max") or "").strip()
    quota = Quota(
        memory_mb=job.limits.memory_mb,
        processes=int(processes) if processes.isdecimal() else 0,
        cpu_seconds=job.limits.cpu_ceiling,
    )
    if missing := cgroup_files.unenforced(quota, mechanism, readings.get, has_swap=False):
        raise gateway.unavailable(
            f"the sandbox does not have {', '.join(missing)} as asked; use a gateway whose driver "
            "limits CPU, memory and processes (the VM driver does not)"
        )
    if swap.allowed(quota, mechanism, readings.get) is None:
        raise gateway.unavailable(
            "the sandbox may use more swap than it has memory; turn on the kernel's swap "
            "accounting, or turn swap off, on the gateway's host"
        )
    if limit := _reached(quota, mechanism, readings):
        raise gateway.unavailable(f"it reached the limit on {limit} by itself; raise that limit")
    return cgroup_files.from_now(quota, mechanism, readings.get), mechanism


def _follow(remote: "gateway.Remote", job: Job, quota: Quota, mechanism: str) -> Outcome:
    watch, printed = launch.Watch(job, reports_exit=True), 0
    # The SDK would keep all that is printed, so it is dropped inside. `ulimit -f` counts 512 bytes.
    prepare = [f"ulimit -f {job.limits.scratch_mb * MIB // 512}", "exec 2>/dev/null"]
    command = _guest(job, "start", *watch.launcher(prepare=prepare, then=_END_LEFTOVERS))
    seconds = job.limits.wall_ms // 1000 + 2 * START_SECONDS
    for stream, piece in remote.events(command, seconds, watch.wait):
        watch.feed(stream, piece, on_ready=lambda: None)
        printed += len(piece) if stream == STDERR else 0
        if printed > PRINTED_BYTES:
            watch.limit = Limit.OUTPUT
        watch.look(lambda: None)
        if watch.over:
            break
    if not watch.started:
        raise watch.failure("OpenShell did not start the program")
    outcome = watch.outcome(None, None, Enforcement(provider=OpenShell.name, mechanism=mechanism))
    return _with_counters(outcome, lambda: _read_cgroup(remote, job), quota, mechanism)


def _with_counters(
    outcome: Outcome, read: Callable[[], Readings], quota: Quota, mechanism: str
) -> Outcome:
    """A run that already failed stays failed if it left the sandbox too crowded to ask."""
    if outcome.limit is not None:
        return outcome
    try:
        readings = _once_there_is_room(read)
    except CannotEvaluate:
        if outcome.exit_code == 0:
            raise
        return outcome
    return replace(outcome, limit=_reached(quota, mechanism, readings))


def _once_there_is_room(read: Callable[[], Readings]) -> Readings:
    """The run's processes take a moment to end, and those that left its group take longer."""
    deadline = time.monotonic() + STOP_SECONDS
    while True:
        try:
            return read()
        except CannotEvaluate as error:
            if time.monotonic() > deadline:
                raise CannotEvaluate(
                    f"{error}; the program may have left the sandbox full of processes, "
                    f"so its use of the limits could not be read within {STOP_SECONDS} s",
                    code=error.code,
                ) from error
        time.sleep(_PAUSE_SECONDS)


def _reached(quota: Quota, mechanism: str, readings: Readings) -> Limit | None:
    if swap.passed_limit(quota, mechanism, readings.get):
        return Limit.MEMORY
    return cgroup_files.reached(quota, mechanism, readings.get)
