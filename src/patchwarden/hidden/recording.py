"""`hidden record`: fills in a suite's expected values from code that the operator trusts."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from patchwarden import sandbox, strict_json
from patchwarden.attest import require_private
from patchwarden.errors import PatchwardenError
from patchwarden.files import write_atomic
from patchwarden.hidden import options as rules
from patchwarden.hidden import values
from patchwarden.hidden.adapters import require_apart, with_files_read
from patchwarden.hidden.build_step import BuildStep, runnable
from patchwarden.hidden.candidate_files import opened, repository_folders
from patchwarden.hidden.comparison import compare, parse_output
from patchwarden.hidden.driver_protocol import NOT_IMPORTED, Answer, Reason
from patchwarden.hidden.execution import Answers, SuiteRunner
from patchwarden.hidden.suite import (
    HEADLESSCODE,
    NAME_PATTERN,
    PATCHWARDEN,
    PATCHWARDEN_V2,
    Case,
    Suite,
)
from patchwarden.hidden.suite_file import read_document
from patchwarden.hidden.validation import freeze
from patchwarden.source.repository import Repository
from patchwarden.source.snapshot import source_files
from patchwarden.source.tree import Tree


class RecordingFailed(PatchwardenError):
    """The trusted code gave no steady answer to a case. The suite is as it was."""

    exit_code = 1
    code = "recording_failed"


class Recording(msgspec.Struct, frozen=True):
    """The suite's new digest, and the ids of cases that deserve a look."""

    digest: str
    commit: str
    cases: int
    changed: tuple[str, ...]
    """They expected something else before."""
    raising: tuple[str, ...]
    """They now expect an error."""
    errors: dict[str, str]
    """For each of those, the error's class and the start of its message."""


def record_suite(
    path: Path,
    *,
    repo: Path | Repository,
    commit: str,
    image_digest: str | None = None,
    provider: str = "bwrap",
    unsafe_rlimits_only: bool = False,
    build: BuildStep | None = None,
) -> Recording:
    """Rewrite the suite with what `commit` answers, if a second run gives the same.

    With no `image_digest`, the default image is built.
    """
    what = f"the suite {path}"
    with opened(repo) as repository:
        folders = repository_folders(repository)
        real = require_private(path, what="the suite", outside=folders)
        document = read_document(real)
        whole, adapter_files = with_files_read(document, real, what)  # the two share their cases
        require_apart(adapter_files, folders)
        draft = freeze(whole, what=what, draft=True)
        trusted = repository.resolve(commit)
        chosen = sandbox.get_provider(provider, unsafe_rlimits_only=unsafe_rlimits_only)
        runner = SuiteRunner(chosen, _image(image_digest), draft.limits, draft.adapters)
        step = build and build.concealing((real, *adapter_files), folders)
        with runnable(source_files(Tree(repository, trusted.tree)), step) as (
            source,
            digest,
            built,
        ):
            if source is None:
                log = built.log if built else "a file's name or a link of it cannot be written"
                raise RecordingFailed(
                    f"the trusted code does not build. The suite is unchanged\n{log}"
                )
            answers = msgspec.structs.replace(runner, messages=True).run(source, draft.calls)
            _require_loaded(draft, answers, runner, source)
            _fill(document, draft, answers)
            suite = freeze(whole, what=what)
            again = compare(suite, runner.run(source, suite.calls), digest)
    for result in again.cases:
        if not result.passed:
            raise _failed(result.id, f"another result on a second run ({result.outcome})")
    text = strict_json.dumps(document, ascii_only=False)
    write_atomic(real, text.encode(errors="backslashreplace"), mode=0o600)
    changed = [new.id for old, new in zip(draft.cases, suite.cases, strict=True) if _lost(old, new)]
    errors = {
        case.id: _described(answer.raised)
        for case, answer in zip(suite.cases, answers.each, strict=True)
        if answer.raised
    }
    return Recording(
        suite.digest, trusted.id, len(suite.cases), tuple(changed), tuple(errors), errors
    )


def _image(digest: str | None) -> sandbox.Image:
    return sandbox.open_image(rules.image_digest(digest)) if digest else sandbox.build_image()


def _require_loaded(draft: Suite, answers: Answers, runner: SuiteRunner, source: Path) -> None:
    for case, answer in zip(draft.cases, answers.each, strict=True):
        if answer.fault in NOT_IMPORTED:
            said = runner.explain_imports(source, draft.calls)
            raise _failed(case.id, f"no result ({answer.fault})", f"\n{said}" if said else "")


def _fill(document: dict[str, Any], draft: Suite, answers: Answers) -> None:
    for written, case, answer in zip(document["cases"], draft.cases, answers.each, strict=True):
        found = _expectation(case, answer, draft.protocol)
        for stale in {"expected", "expectedError"} - found.keys():
            written.pop(stale, None)
        written.update(found)


def _expectation(case: Case, answer: Answer, protocol: str) -> dict[str, Any]:
    if answer.value is not None:
        try:
            return {"expected": parse_output(case.call, answer.value)}
        except values.NotJSON:
            raise _failed(case.id, f"no result ({Reason.NOT_JSON})") from None
    if answer.fault == Reason.NOT_JSON:
        cure = "an adapter can return its parts" if case.call.typed else f'try "{PATCHWARDEN_V2}"'
        raise _failed(case.id, f"no result ({answer.fault}: {cure})")
    if answer.raised is None:
        raise _failed(case.id, f"no result ({answer.fault})")
    shown = f"\n{_described(answer.raised)}"
    if protocol == HEADLESSCODE:
        raise _failed(
            case.id, f'an error, which only "protocol": "{PATCHWARDEN}" can expect', shown
        )
    if not (name := re.match(f'"({NAME_PATTERN})" ', answer.raised)):
        raise _failed(case.id, "an error whose class has no name", shown)
    return {"expectedError": name[1]}


def _described(raised: str) -> str:
    """`Class: message`, on one line, from the two JSON strings of a driver's answer."""
    try:
        name, end = json.JSONDecoder().raw_decode(raised)
        parts = [name, json.loads(raised[end:])]
    except (ValueError, RecursionError):
        parts = [raised]
    return " ".join(": ".join(str(part) for part in parts if part).split())


def _lost(old: Case, new: Case) -> bool:
    before = (old.expected, old.expected_error)
    return before not in ((None, None), (new.expected, new.expected_error))


def _failed(case_id: str, problem: str, more: str = "") -> RecordingFailed:
    return RecordingFailed(
        f'in case "{case_id}" the trusted code gave {problem}; '
        f"correct the case or the limits. The suite is unchanged{more}"
    )
