"""A scorer for Inspect AI that judges each sample by a hidden suite. It needs the `inspect` extra.

Whatever the model did gives a score. A fault of the operator's or of the machinery is raised, so
that Inspect reports an error and no model is blamed for it.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import anyio
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.util import OutputLimitExceededError, concurrency, sandbox
from markdown_it import MarkdownIt
from msgspec import Struct

from patchwarden import strict_json
from patchwarden.batch.candidates import open_candidate, uncommitted
from patchwarden.batch.operator import Operator, OwnPins
from patchwarden.errors import InputError, LimitExceeded, PatchwardenError
from patchwarden.gate.patch_files import PatchFile, apply_patch_files
from patchwarden.hidden import BuildStep, Candidate, HiddenResult, load_options
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.limits.supervise import PATH_BYTES
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, encode_name, is_safe_path
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

__all__ = ["hidden_suite"]

_Change = Callable[[Tree], Tree]
_NAME_BYTES = 255
"""Linux's NAME_MAX."""


class _Start(Struct, frozen=True):
    """The code that an answer is added to, as a sample's metadata names it."""

    repo: str | None = None
    commit: str | None = None
    folder: str | None = None


@scorer(metrics=[accuracy(), stderr()])
def hidden_suite(
    config: str,
    *,
    file: str | None = None,
    patch: bool = False,
    sandbox_files: Sequence[str] = (),
    build_cmd: str | None = None,
    session_id: str = "default",
    provider: str = "bwrap",
    unsafe_rlimits_only: bool = False,
) -> Scorer:
    """Score a sample as correct if its answer passes every case, and keep the signed report.

    `config` is what `--hidden-config` takes. The answer is one of: the model's code, saved as
    `file`; the model's `patch`; or the `sandbox_files` that an agent left in Inspect's sandbox.
    A sample's metadata may name its own suite and the code to start from, as a batch job does.
    """
    paths = [sandbox_files] if isinstance(sandbox_files, str) else list(sandbox_files)
    if [file is not None, patch, bool(paths)].count(True) != 1:
        raise InputError("say where the answer is with one of file=, patch=True and sandbox_files=")
    if not all(map(is_safe_path, paths if file is None else [file])):
        raise InputError("file= and sandbox_files= take relative paths, such as src/solution.py")
    options = replace(
        load_options(Path(config).expanduser()),
        provider=provider,
        unsafe_rlimits_only=unsafe_rlimits_only,
        build=None if build_cmd is None else BuildStep(build_cmd),
    )
    operator = Operator(hidden=options)
    operator.check()

    async def score(state: TaskState, target: Target) -> Score:
        text = state.output.completion
        answer = None if paths else text if patch else _code_in(text)
        data = (answer or "").encode(errors="replace")
        files = {file: data} if file else {path: await _read_from_sandbox(path) for path in paths}
        change = _patching(data + b"\n") if patch else _writing(files)
        async with concurrency("patchwarden", len(os.sched_getaffinity(0))):
            judged = await anyio.to_thread.run_sync(_judge, operator, state, change, session_id)
        return judged.model_copy(update={"answer": answer})

    return score


def _code_in(text: str) -> str:
    """The longest fenced block, since a shorter one is most often an example; else all of it."""
    blocks = (token.content for token in MarkdownIt().parse(text) if token.type == "fence")
    return max(blocks, key=len, default=text)


async def _read_from_sandbox(path: str) -> bytes | None:
    try:
        return await sandbox().read_file(path, text=False)
    except (
        FileNotFoundError,
        NotADirectoryError,
        IsADirectoryError,
        PermissionError,
        OutputLimitExceededError,
    ):
        return None


def _patching(data: bytes) -> _Change:
    """As GNU patch does, the reader passes over the prose and the fences around a diff."""
    return lambda tree: apply_patch_files(tree, [PatchFile(Path("answer"), data, None, False)]).tree


def _writing(files: Mapping[str, bytes | None]) -> _Change:
    """A file keeps its mode, and one that is None is removed."""

    def change(tree: Tree) -> Tree:
        edits: dict[str, tuple[str, bytes] | None] = {}
        for path, data in files.items():
            if len(data or b"") > OBJECT_BYTES:
                raise LimitExceeded(f"{path} is past the limit of {OBJECT_BYTES:,} bytes")
            entry = tree.entry(path)
            mode = EXECUTABLE if entry and entry.mode == EXECUTABLE else FILE
            edits[path] = None if data is None else (mode, data)
        return tree.edited(edits)

    return change


def _judge(operator: Operator, state: TaskState, change: _Change, session_id: str) -> Score:
    what = f"the metadata of sample {state.sample_id}"
    own = OwnPins.split(state.metadata, what)[0]
    if not operator.options(own):
        raise InputError(
            f'{what} has no "hidden_suite", and the configuration pins none; add it and its '
            '"hidden_suite_sha256", or run `patchwarden hidden pin`',
            code="no_hidden_suite",
        )
    verifier = operator.verifier(own)
    with _opened(strict_json.convert(state.metadata, _Start, what=what)) as start:
        try:
            candidate = uncommitted(change(start.tree), folders=start.folders)
            _require_writable(start.tree, candidate.tree)
        except PatchwardenError as error:
            metadata = {"reason_code": error.code}
            return Score(value=INCORRECT, explanation=str(error), metadata=metadata)
        job_id = f"{state.sample_id}:{state.epoch}"
        return _score_of(verifier.run(candidate, session_id=session_id, job_id=job_id))


def _require_writable(start: Tree, answer: Tree) -> None:
    """Else a model could turn its failure into an error, which the accuracy leaves out."""
    for path, _, new in start.changes_to(answer):
        if new:
            name = encode_name(path)
            fits = len(name) <= PATH_BYTES and max(map(len, name.split(b"/"))) <= _NAME_BYTES
            if new.mode == LINK:
                target = answer.store.blob(new.id)
                fits = fits and 0 < len(target) <= PATH_BYTES and b"\0" not in target
            if not fits:
                raise InputError(f"no file or link can be {path[:200]!r}", code="unsafe_path")


def _opened(start: _Start) -> AbstractContextManager[Candidate]:
    if start == _Start():
        store = ObjectStore()
        return nullcontext(uncommitted(Tree(store, store.empty_tree)))
    return open_candidate(
        repo=Path(start.repo) if start.repo else None,
        commit=start.commit,
        folder=Path(start.folder) if start.folder else None,
    )


def _score_of(result: HiddenResult) -> Score:
    """Only counts are put in words, since a solver may show a score to the model."""
    evaluation, code = result.evaluation, result.predicate.reason_code
    passed, total = evaluation.passed_count, len(evaluation.cases)
    return Score(
        value=CORRECT if evaluation.passed else INCORRECT,
        explanation=f"{passed} of {total} hidden cases passed ({code})",
        metadata={
            "reason_code": code,
            "cases_passed": passed,
            "cases_total": total,
            "envelope": json.loads(result.envelope),
        },
    )
