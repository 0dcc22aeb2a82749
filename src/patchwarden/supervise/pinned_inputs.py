"""The first step: check the operator's files, and pin all that the run will be judged by."""

import contextlib
import hashlib
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import UNSET, structs

from patchwarden import strict_json
from patchwarden.attest import SigningKey, load_signing_key, require_private
from patchwarden.backport import Reference, load_metadata
from patchwarden.backport.metadata import ReproducerName
from patchwarden.claims.pinning import pin_beforehand
from patchwarden.errors import InputError
from patchwarden.evidence import BuildPlan
from patchwarden.files import decode_text, read_bytes
from patchwarden.limits.supervise import TASK_BYTES
from patchwarden.proofs.probe import ProbePlan
from patchwarden.proofs.runners import Progress, Runners
from patchwarden.sandbox.workspace.run import require_sandbox, throwaway_folder
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.supervise.agent_command import load_script, picked_revisions
from patchwarden.supervise.branch import require_room_for_branch
from patchwarden.supervise.checkout import Shared, share, share_history
from patchwarden.supervise.overlay import Overlay, load_overlay
from patchwarden.supervise.protection import Protection
from patchwarden.supervise.records import Pins
from patchwarden.supervise.request import RunRequest
from patchwarden.supervise.run_archive import INDEX
from patchwarden.supervise.staging import Staging


@dataclass(frozen=True, kw_only=True)
class Frozen:
    request: RunRequest
    repository: Repository
    staging: Staging
    runners: Runners
    reference: Reference | None
    shared: tuple[Shared, ...]
    script: dict[str, bytes]
    task: str
    protection: Protection
    overlay: Overlay
    key: SigningKey | None
    pins: Pins


def freeze(request: RunRequest, stack: contextlib.ExitStack, progress: Progress) -> Frozen:
    """Whatever is wrong with a request is refused here, before the archive is touched."""
    if request.worktree_dir:  # git and the sandbox start in other folders
        request = replace(request, worktree_dir=request.worktree_dir.absolute())
    repository = stack.enter_context(Repository(request.repo))
    upstream = stack.enter_context(Repository(request.upstream)) if request.upstream else repository
    baseline = repository.resolve(request.baseline)
    require_room_for_branch(repository)
    runners = Runners(
        hidden=request.hidden,
        build_plan=request.build_plan,
        probe=request.probe,
        work_dir=request.worktree_dir,
        progress=progress,
    )
    stack.callback(runners.close)
    folders = runners.keep_apart(repository, upstream, request.archive, request.worktree_dir)
    key = _signing_key(request, runners, folders)
    task = _read_task(request.task) if request.task else ""
    reference = _pin(request, repository, upstream, baseline)
    protection = _protection(request, repository, baseline, progress)
    overlay = load_overlay(request, folders)
    _require_no_private_file(request, runners)
    scratch = _scratch(request, stack)
    runners.conceal(request.archive, request.signing_key, request.test_overlay, scratch)
    _require_sandboxes(request, runners)
    staging = Staging(scratch / "staging.git", repository, baseline)
    stack.callback(staging.close)
    shared = [
        share(repository, [*request.agent_refs, *picked_revisions(request.agent, repository)]),
        share_history(repository, baseline.id, request.agent_history),
    ]
    if reference and upstream.algorithm == repository.algorithm:
        manifest = reference.manifest
        commits = (*manifest.reference_commits, *manifest.prerequisite_commits)
        named = (*request.references, *picked_revisions(request.agent, upstream))
        shared.append(share(upstream, [*named, *filter(upstream.find, commits)]))
    return Frozen(
        request=request,
        repository=repository,
        staging=staging,
        runners=runners,
        reference=reference,
        shared=tuple(shared),
        script=load_script(request.agent, request.agent_confinement, runners.private_paths),
        task=task,
        protection=protection,
        overlay=overlay,
        key=key,
        pins=structs.replace(
            _pins(request, baseline, runners, reference, key),
            protected=protection.patterns or UNSET,
            must_pass_sha256=_must_pass_digest(request, overlay) if request.must_pass else UNSET,
        ),
    )


def _signing_key(request: RunRequest, runners: Runners, folders: list[Path]) -> SigningKey | None:
    if request.signing_key:
        path = require_private(request.signing_key, what="the signing key", outside=folders)
        return load_signing_key(path)
    return runners.verifier.signing_key if runners.verifier else None


def _read_task(path: Path) -> str:
    data = read_bytes(path, limit=TASK_BYTES, what="the task")
    return re.sub(r"\r\n?", "\n", decode_text(data, what=f"the task {path}"))


def _pin(
    request: RunRequest, repository: Repository, upstream: Repository, baseline: Commit
) -> Reference | None:
    reference = None
    if request.has_reference:
        info, cve = request.cve_info, request.cve_id
        reference = pin_beforehand(
            repository,
            baseline.id,
            upstream,
            references=request.references,
            metadata=load_metadata(info, cve) if info and cve else None,
            tests=request.tests,
        )
    reproducer = reference.manifest.reproducer if reference else None
    if request.probe and reproducer != ReproducerName.DIFFERENTIAL:
        raise InputError('--probe-cmd needs a --cve-info entry with "reproducer": "differential"')
    builds = request.probe or reproducer == ReproducerName.REFERENCE_TESTS
    if request.no_build and request.build_plan and not builds:
        raise InputError("--no-build contradicts --build-cmd and --test-cmd; drop it, or them")
    return reference


def _protection(
    request: RunRequest, repository: Repository, baseline: Commit, progress: Progress
) -> Protection:
    tree = Tree(repository, baseline.tree)
    protection = Protection.of(request.protect, tree, repository.git_dir.work_tree)
    for pattern in protection.unmatched(tree) if request.protect else ():
        progress(f"warning: --protect {pattern} matches nothing yet; no attempt may add it")
    return protection


def _require_no_private_file(request: RunRequest, runners: Runners) -> None:
    """The overlay's files reach the candidate's code."""
    if overlay := request.test_overlay:
        if runners.verifier:
            runners.verifier.require_outside([overlay])
        if request.signing_key:
            require_private(request.signing_key, what="the signing key", outside=[overlay])


def _scratch(request: RunRequest, stack: contextlib.ExitStack) -> Path:
    if folder := request.worktree_dir:
        if folder.resolve().is_relative_to(request.archive.resolve()):
            raise InputError(f"--worktree-dir {folder} is inside the archive; name one outside it")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot use --worktree-dir {folder}: {error.strerror}; name a writable folder"
            ) from error
    return stack.enter_context(throwaway_folder(folder and folder.resolve()))


def _require_sandboxes(request: RunRequest, runners: Runners) -> None:
    confinements = [request.agent_confinement]
    if request.build_plan:
        confinements.append(request.build_plan.confinement)
    ours = Path(os.path.realpath(tempfile.gettempdir()))
    for confinement in confinements:
        for mount in confinement.mounts:
            if mount.writable and ours.is_relative_to(mount.source.resolve()):
                raise InputError(
                    f"cannot mount {mount.source} writable: the supervisor keeps its own files "
                    f"in {ours}; mount a folder below it"
                )
    with ThreadPoolExecutor() as pool:  # each trial mostly waits for its sandbox
        trials = [pool.submit(require_sandbox, runners.confine(each)) for each in confinements]
        # A changed image is refused as a change, whether or not this machine has it.
        if not os.path.lexists(request.archive / INDEX):
            trials.append(pool.submit(runners.require_provider))
    for trial in trials:
        trial.result()


def _pins(
    request: RunRequest,
    baseline: Commit,
    runners: Runners,
    reference: Reference | None,
    key: SigningKey | None,
) -> Pins:
    verifier = runners.verifier
    return Pins(
        baseline_commit=baseline.id,
        suite_protocol=verifier.suite.protocol if verifier else None,
        suite_sha256=verifier.suite.digest if verifier else None,
        image_digest=verifier.options.image_digest if verifier else None,
        public_key_digest=verifier.public_key.digest if verifier else None,
        signing_key_digest=key.public_key.digest if key else None,
        manifest_sha256=reference.manifest.digest if reference else None,
        build_sha256=_build_digest(request.build_plan, request.probe),
        no_build=request.no_build,
        security_gate=request.security_gate,
        required_commands=tuple(sorted(request.required_commands)),
        unsafe_rlimits_only=bool(request.hidden and request.hidden.unsafe_rlimits_only),
    )


def _build_digest(plan: BuildPlan | None, probe: ProbePlan | None) -> str | None:
    """Time limits, mounts and variables are left out: a resumed run may need to mend them."""
    parts: list[object] = []
    if plan:
        parts += [plan.build_command, plan.test_command, plan.reports, plan.log_format]
        parts.append(plan.allow_missing_tests)
    if probe:
        parts += [probe.command, probe.runs, probe.seeds]
    text = strict_json.dumps(parts, indent=None)
    return hashlib.sha256(text.encode()).hexdigest() if parts else None


def _must_pass_digest(request: RunRequest, overlay: Overlay) -> str:
    text = strict_json.compact([sorted(set(request.must_pass)), overlay.digest])
    return hashlib.sha256(text.encode()).hexdigest()
