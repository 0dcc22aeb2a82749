"""The podman and Docker providers.

An engine may drop a limit with only a warning, and it removes a container's cgroup, counters and
all, when the container exits. So the host finds that cgroup, reads the limits back before the
program starts, and reads the counters while the launcher still holds the container open.
"""

import contextlib
import json
import os
import resource
import shutil
import signal
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.sandbox import START_SECONDS, TOOL_SECONDS
from patchwarden.limits.source import MIB
from patchwarden.sandbox import launch
from patchwarden.sandbox.cleanup import fresh_name, is_stale, private_folder, uninterrupted
from patchwarden.sandbox.image import oci
from patchwarden.sandbox.image.archive import write_archive
from patchwarden.sandbox.image.store import require_intact
from patchwarden.sandbox.interface import (
    DRIVER,
    NOBODY,
    SCRATCH,
    SOURCE,
    Enforcement,
    Image,
    Job,
    Limit,
    Outcome,
)
from patchwarden.sandbox.kernel import cgroup_files
from patchwarden.sandbox.kernel.cgroup import Cgroup
from patchwarden.sandbox.kernel.cgroup_files import PERIOD_US, UNIFIED, V1, V2, Quota
from patchwarden.sandbox.process import RunningProcess, ToolFailed, find_tool, run_tool, supervised
from patchwarden.source.objects import FILE, LINK
from patchwarden.source.snapshot import SourceFile, write_files

_LABEL = "org.patchwarden.run"
_RLIMIT = 16384
_CLEAR_ENVIRONMENT = ("-c", 'PATH=/usr/bin:/bin; exec env -i "$@"', "sh")


class Engine:
    """Runs the image in a container of a local podman or Docker."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._podman = name == "podman"
        self._lock = threading.Lock()
        self._image_ids: dict[str, str] = {}
        self._enforcement: Enforcement | None = None

    def check(self) -> Enforcement:
        try:
            info = json.loads(self._ask("info", "--format", "{{json .}}"))
            version, missing = (_podman_support if self._podman else _docker_support)(info)
        except (ToolFailed, ValueError, KeyError, TypeError) as error:
            raise self._unavailable(
                f"does not answer ({error}); start it, and let this user reach it"
            ) from error
        if missing:
            raise self._unavailable(
                f"cannot limit {', '.join(missing)} for this user; run it as root, "
                "or with those controllers of cgroup v2 delegated"
            )
        return Enforcement(provider=self.name, mechanism=V1 if version.endswith("1") else V2)

    def run(self, job: Job) -> Outcome:
        launch.validate(job)
        require_intact(job.image)
        image_id = self._prepare(job.image)
        watch, name = launch.Watch(job, reports_exit=True), fresh_name()
        hold = f"exec sleep {START_SECONDS}"
        launcher = watch.launcher(prepare=["command -v sleep >/dev/null"], then=hold)
        with private_folder() as folder, self._removing(name):
            options = [f"--name={name}", *self._options(job), *_mounts(job, folder)]
            argv = [*self._command, "run", *options, image_id, *_CLEAR_ENVIRONMENT, *launcher]
            # An engine that is killed while it sets up a container leaves parts of it behind.
            with contextlib.ExitStack() as starting:
                starting.enter_context(uninterrupted())
                # After a kill for memory, podman's conmon writes a file into its working folder.
                with supervised(argv, stdin=None, cwd=folder) as child:
                    return self._follow(job, name, watch, child, starting)

    def _follow(
        self,
        job: Job,
        name: str,
        watch: launch.Watch,
        child: RunningProcess,
        starting: contextlib.ExitStack,
    ) -> Outcome:
        cgroup = Cgroup(_quota(job), {})

        def on_ready() -> None:
            nonlocal cgroup
            starting.close()
            cgroup = self._confirmed_cgroup(name, cgroup.quota)
            child.send(launch.GO + job.stdin)

        try:
            for stream, piece in child.events(watch.wait):
                watch.feed(stream, piece, on_ready=on_ready)
                watch.look(cgroup.reached)
                if watch.over and watch.drained:
                    enforcement = Enforcement(provider=self.name, mechanism=cgroup.mechanism)
                    return watch.outcome(None, watch.limit or cgroup.reached(), enforcement)
        except cgroup_files.CountersGone:
            with contextlib.suppress(ToolFailed):
                self._ask("wait", name)
        if not watch.started:
            raise watch.failure(f"{self.name} did not start the container")
        return self._after_collapse(name, watch, cgroup.mechanism)

    def _after_collapse(self, name: str, watch: launch.Watch, mechanism: str) -> Outcome:
        """The container ended under its launcher. With the counters gone, no result counts."""
        state = self._inspect(name)["State"]
        killed = state["Running"] or state["ExitCode"] == 128 + signal.SIGKILL
        if killed and not state["OOMKilled"]:
            raise watch.failure(f"something on the host killed {self.name} or its container")
        limit = Limit.MEMORY if state["OOMKilled"] else None
        outcome = watch.outcome(None, limit, Enforcement(provider=self.name, mechanism=mechanism))
        return replace(outcome, exit_code=state["ExitCode"] or 1, result=b"")

    def _confirmed_cgroup(self, name: str, quota: Quota) -> Cgroup:
        container = self._inspect(name)
        folders = cgroup_files.locate(container["State"]["Pid"])
        if not folders or not all(container["Id"] in str(path) for path in folders.values()):
            raise self._unavailable(
                "runs its containers where their cgroups cannot be read; "
                "use an engine on this machine, outside any container"
            )
        cgroup = Cgroup(quota, folders)
        if missing := cgroup.unenforced():
            raise self._unavailable(f"did not set {', '.join(missing)}; run `patchwarden doctor`")
        if limit := cgroup.reached():
            raise self._unavailable(f"reached the limit on {limit} by itself; raise that limit")
        cgroup.begin(container["State"]["Pid"])
        return cgroup

    def _options(self, job: Job) -> list[str]:
        quota = _quota(job)
        options = [
            *("--interactive", f"--label={_LABEL}", "--pull=never", "--log-driver=none"),
            *("--network=none", "--ipc=none", "--read-only", "--hostname=sandbox"),
            *(f"--user={NOBODY}:{NOBODY}", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
            *(f"--memory={quota.memory_mb}m", f"--memory-swap={quota.memory_mb}m"),
            *(f"--cpu-period={PERIOD_US}", f"--cpu-quota={PERIOD_US}"),
            f"--pids-limit={quota.processes}",
            f"--tmpfs={SCRATCH}:rw,exec,nosuid,nodev,mode=1777,size={job.limits.scratch_mb * MIB}",
            *("--entrypoint=/bin/sh", "--workdir=/", "--no-healthcheck", "--init=false"),
        ]
        if not self._podman:
            return options
        # podman's own defaults for these two can be above what its user may set.
        for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
            most = min(n for n in (_RLIMIT, resource.getrlimit(kind)[1]) if n >= 0)
            options += [f"--ulimit={name}={most}:{most}"]
        options += ["--read-only-tmpfs=false", "--http-proxy=false", "--no-hosts"]
        options += [f"--timeout={job.limits.wall_ms // 1000 + 2 * START_SECONDS}"]
        if _on_cgroup_v1():  # a relative parent is our own cgroup
            options += ["--cgroups=no-conmon", "--cgroup-parent=."]
        return options

    def _prepare(self, image: Image) -> str:
        """The engine's id for the image, which is a hash of its contents; loaded if need be."""
        with self._lock:
            if self._enforcement is None:
                self._enforcement = self.check()
                self._sweep()
            if image.digest not in self._image_ids:
                self._image_ids[image.digest] = self._find(image) or self._load(image)
            return self._image_ids[image.digest]

    def _find(self, image: Image) -> str | None:
        """Engines name an image after its configuration; Docker with containerd, its manifest."""
        for digest in (oci.read_layout(image.layout).config.digest, image.digest):
            with contextlib.suppress(ToolFailed):
                found = self._ask("image", "inspect", "--format={{.Id}}", digest).strip()
                if found.removeprefix("sha256:") == digest.removeprefix("sha256:"):
                    return digest
        return None

    def _load(self, image: Image) -> str:
        with private_folder() as folder:
            write_archive(image, folder / "image.tar")
            with uninterrupted():
                self._ask("load", "--quiet", f"--input={folder}/image.tar", seconds=TOOL_SECONDS)
        if (found := self._find(image)) is None:
            raise self._unavailable(f"did not keep the digest of {image.digest}; use bwrap")
        return found

    def _sweep(self) -> None:
        names = self._ask("ps", "--all", f"--filter=label={_LABEL}", "--format={{.Names}}")
        for name in filter(is_stale, names.split()):
            with contextlib.suppress(ToolFailed):  # another process may be sweeping too
                self._remove(name)

    @contextlib.contextmanager
    def _removing(self, name: str) -> Iterator[None]:
        try:
            yield
        finally:
            with uninterrupted():
                self._remove(name)

    def _remove(self, name: str) -> None:
        try:
            self._ask("rm", "--force", *(["--time=0"] if self._podman else []), name)
        except ToolFailed as error:
            if "no such container" not in error.reason.lower():
                raise

    def _inspect(self, name: str) -> Any:
        return json.loads(self._ask("container", "inspect", name))[0]

    def _ask(self, *arguments: str, seconds: float = START_SECONDS) -> str:
        return run_tool([*self._command, *arguments], seconds=seconds)

    @cached_property
    def _command(self) -> list[str]:
        if not self._podman:
            return [find_tool("docker", "docker.io")]
        command = [find_tool("podman", "podman crun")]
        if _on_cgroup_v1():
            command += ["--cgroup-manager=cgroupfs"]
            if _v2_has_controllers() and shutil.which("crun"):
                command += [f"--runtime={self._runc()}"]
        return command

    def _runc(self) -> str:
        try:
            return find_tool("runc", "runc")
        except CannotEvaluate as error:
            raise self._unavailable(
                f"needs runc here, as crun does not support a mix of cgroup v1 and v2: {error}"
            ) from error

    def _unavailable(self, why: str) -> CannotEvaluate:
        return CannotEvaluate(f"{self.name} {why}", code="sandbox_unavailable")


def _quota(job: Job) -> Quota:
    limits = job.limits
    processes = limits.processes + 1  # the launcher
    return Quota(memory_mb=limits.memory_mb, processes=processes, cpu_seconds=limits.cpu_ceiling)


def _mounts(job: Job, folder: Path) -> list[str]:
    driver = folder / "driver"
    files = [SourceFile(name, FILE, content) for name, content in job.files.items()]
    files += [SourceFile(name, LINK, target.encode()) for name, target in job.links.items()]
    write_files(files, driver)
    mounts = {DRIVER: driver, **({SOURCE: job.source.resolve()} if job.source else {})}
    if any(":" in str(path) for path in mounts.values()):
        raise CannotEvaluate("an engine cannot mount a path with a colon; set TMPDIR to another")
    return [f"--volume={path}:{target}:ro,z" for target, path in mounts.items()]


def _podman_support(info: Any) -> tuple[str, list[str]]:
    host = info["host"]
    version, controllers = host["cgroupVersion"], host["cgroupControllers"] or []
    if version == "v1" and os.geteuid() != 0:
        controllers = []
    return version, [name for name in ("memory", "pids", "cpu") if name not in controllers]


def _docker_support(info: Any) -> tuple[str, list[str]]:
    if info.get("ServerErrors"):
        raise ValueError(info["ServerErrors"][0])
    flags = {"memory": "MemoryLimit", "pids": "PidsLimit", "cpu": "CpuCfsQuota"}
    return info["CgroupVersion"], [name for name, flag in flags.items() if not info[flag]]


def _on_cgroup_v1() -> bool:
    return "memory" in cgroup_files.locate()


def _v2_has_controllers() -> bool:
    """Beside v1, that is: the v2 hierarchy of a hybrid host."""
    unified = cgroup_files.folders_of("0::/", cgroup_files.mounts()).get(UNIFIED)
    return bool(unified and (cgroup_files.read_text(unified / "cgroup.controllers") or "").strip())
