"""One frozen suite with the operator's keys and image, ready to judge any number of candidates."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from patchwarden import sandbox
from patchwarden.attest import NonceStore, load_public_key, load_signing_key, new_nonce
from patchwarden.errors import InputError
from patchwarden.hidden import options as rules
from patchwarden.hidden import orders
from patchwarden.hidden.adapters import require_apart
from patchwarden.hidden.build_step import BuildStep, Runnable, runnable
from patchwarden.hidden.candidate_files import Candidate, resolved
from patchwarden.hidden.comparison import Evaluation, compare
from patchwarden.hidden.execution import SuiteRunner
from patchwarden.hidden.options import HiddenOptions
from patchwarden.hidden.report import HiddenResult, Identity, require_label, sign_result
from patchwarden.hidden.suite_file import load_suite
from patchwarden.source.repository import Repository
from patchwarden.source.snapshot import files_digest, source_files
from patchwarden.source.tree import Tree

DEFAULT_ID = "default"


@dataclass(frozen=True)
class Pending:
    """A run whose nonce is issued. Only `order` leaves this machine."""

    order: dict[str, Any] = field(repr=False)
    identity: Identity
    source_digest: str


class Verifier:
    """Checks the operator's rules when made (InputError), and may then be shared by threads.

    `outside` names the folders that the candidate or its author can reach. A failure of the
    machinery is raised as CannotEvaluate; whatever is returned is the candidate's doing.
    """

    def __init__(self, options: HiddenOptions, *, outside: Iterable[Path] = ()) -> None:
        self.options = replace(
            options,
            suite_sha256=rules.suite_sha256(options.suite_sha256),
            image_digest=rules.image_digest(options.image_digest),
        )
        folders = list(outside)
        files = rules.require_private_files(options.private_files(), folders)
        self.suite = load_suite(files["--hidden-suite"])
        require_apart(self.suite.adapter_files, folders)
        self.private_paths = (*files.values(), *self.suite.adapter_files)
        if self.suite.digest != self.options.suite_sha256:
            raise InputError(
                f"the suite {options.suite} does not have the approved digest "
                "(--hidden-suite-sha256); restore it, or review the change and pin what "
                "`patchwarden hidden digest` prints",
                code="suite_digest_mismatch",
            )
        self.signing_key = load_signing_key(files["--hidden-private-key"])
        self.public_key = load_public_key(files["--hidden-public-key"])
        if self.signing_key.public_key != self.public_key:
            raise InputError(
                f"the public key {options.public_key} does not match the private key "
                f"{options.private_key}; derive it with: openssl pkey -in PRIVATE_KEY -pubout",
                code="key_mismatch",
            )
        self.nonces = NonceStore(files["--hidden-nonce-store"])
        self.nonces.check()
        self._outside = folders
        if step := self._concealed(options.build):
            step.check()

    def require_outside(self, folders: Iterable[Path]) -> None:
        """Refuse if one of the operator's files lies in one of these folders."""
        folders = list(folders)
        rules.require_private_files(self.options.private_files(), folders)
        require_apart(self.suite.adapter_files, folders)

    def check(self) -> sandbox.Enforcement:
        """How this machine would enforce the limits; CannotEvaluate if it cannot run the suite."""
        sandbox.open_image(self.options.image_digest)
        return self.runner.provider.check()

    def runnable(
        self, tree: Tree, *, build: BuildStep | None = None
    ) -> contextlib.AbstractContextManager[Runnable]:
        """The tree as the cases get it: after `build`, or else after the options' own, if any."""
        return runnable(source_files(tree), self._concealed(build or self.options.build))

    def evaluate(self, tree: Tree, *, build: BuildStep | None = None) -> Evaluation:
        """Judge any tree. Nothing is signed and no nonce is issued."""
        runner = self.runner  # a missing image is found before a long build
        with self.runnable(tree, build=build) as ready:
            answers = runner.run_built(ready, self.suite.calls)
        return compare(self.suite, answers, ready.source_digest, ready.build)

    def explain_imports(self, tree: Tree) -> str:
        """The candidate's own words on why it does not load, from a run with no inputs."""
        with self.runnable(tree) as ready:
            if ready.folder is None:
                return ready.build.log if ready.build else ""
            return self.runner.explain_imports(ready.folder, self.suite.calls)

    def run(
        self,
        repo: Path | Repository | Candidate,
        commit: str = "HEAD",
        *,
        session_id: str = DEFAULT_ID,
        job_id: str = DEFAULT_ID,
        nonce: str | None = None,
    ) -> HiddenResult:
        """Issue a nonce, judge a commit, and sign the result."""
        with self._open(repo, commit) as candidate:
            identity = self._issue(candidate.commit, session_id, job_id, nonce)
            step = self.options.build and self.options.build.concealing((), candidate.folders)
            return self._sign(self.evaluate(candidate.tree, build=step), identity, None)

    def run_tree(
        self,
        tree: Tree,
        *,
        commit: str,
        session_id: str = DEFAULT_ID,
        job_id: str = DEFAULT_ID,
        nonce: str | None = None,
    ) -> HiddenResult:
        """As `run`, for a tree that may be in memory, and the id of its commit."""
        return self.run(Candidate(commit, tree), session_id=session_id, job_id=job_id, nonce=nonce)

    def prepare(
        self,
        repo: Path | Repository | Candidate,
        commit: str = "HEAD",
        *,
        session_id: str = DEFAULT_ID,
        job_id: str = DEFAULT_ID,
        nonce: str | None = None,
    ) -> Pending:
        """Issue a nonce and write the order for `execute_order`. It needs no image here."""
        with self._open(repo, commit) as candidate:
            files = orders.gather_files(source_files(candidate.tree))
        order = orders.make_order(self.suite, self.options, files)
        identity = self._issue(candidate.commit, session_id, job_id, nonce)
        return Pending(order, identity, files_digest(files))

    def conclude(self, pending: Pending, outputs: object, *, worker: str | None) -> HiddenResult:
        """Compare what `execute_order` returned, and sign. `worker` is None for this machine."""
        if worker is not None:
            require_label(worker, "a worker's name")
        answers, build = orders.read_outputs(outputs, pending.order, pending.source_digest)
        evaluation = compare(self.suite, answers, pending.source_digest, build)
        return self._sign(evaluation, pending.identity, worker)

    @cached_property
    def runner(self) -> SuiteRunner:
        """Runs calls in the pinned image, with the suite's limits and adapters."""
        options = self.options
        provider = sandbox.get_provider(
            options.provider, unsafe_rlimits_only=options.unsafe_rlimits_only
        )
        image = sandbox.open_image(options.image_digest, check=False)  # every run checks it
        runner = SuiteRunner(provider, image, self.suite.limits, self.suite.adapters)
        runner.require_languages(self.suite.calls)
        return runner

    @contextlib.contextmanager
    def _open(self, repo: Path | Repository | Candidate, revision: str) -> Iterator[Candidate]:
        with resolved(repo, revision) as candidate:
            self.require_outside(candidate.folders)
            yield candidate

    def _concealed(self, step: BuildStep | None) -> BuildStep | None:
        return step and step.concealing(self.private_paths, self._outside)

    def _issue(self, commit: str, session_id: str, job_id: str, nonce: str | None) -> Identity:
        identity = Identity(
            commit=commit,
            session_id=require_label(session_id, "--session-id"),
            job_id=require_label(job_id, "--job-id"),
            nonce=new_nonce() if nonce is None else nonce,
        )
        if not self.nonces.issue(identity.nonce):
            raise InputError(
                f"the nonce {identity.nonce} was already used; choose a fresh one",
                code="nonce_reused",
            )
        return identity

    def _sign(self, evaluation: Evaluation, identity: Identity, worker: str | None) -> HiddenResult:
        return sign_result(
            evaluation,
            self.signing_key,
            suite=self.suite,
            image_digest=self.options.image_digest,
            identity=identity,
            worker=worker,
        )
