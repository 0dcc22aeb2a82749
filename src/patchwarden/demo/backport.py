"""The backport half of the demo, through real git and the same code as `check`."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from patchwarden.demo import backport_example as story
from patchwarden.demo.history import commit_files
from patchwarden.gate import CheckRequest, Judgement, check
from patchwarden.verdict import Status


@dataclass(frozen=True)
class Scene:
    title: str
    judgement: Judgement
    as_expected: bool


def run_backport_demo() -> list[Scene]:
    with tempfile.TemporaryDirectory(prefix="patchwarden-demo-") as scratch:
        upstream, stable = Path(scratch, "upstream"), Path(scratch, "stable")
        parent = commit_files(upstream, {story.PATH: story.UPSTREAM_BEFORE.encode()})
        fix = commit_files(upstream, {story.PATH: story.UPSTREAM_FIXED.encode()}, parent)
        release = commit_files(stable, {story.PATH: story.RELEASE.encode()})
        scenes = []
        for title, text, wanted in (
            ("A right backport", story.RIGHT_BACKPORT, Status.EQUIVALENT),
            ("The same two lines, after the copy", story.LATE_CHECK, Status.DIVERGENT),
        ):
            request = CheckRequest(
                repo=str(stable),
                baseline=release,
                candidate=commit_files(stable, {story.PATH: text.encode()}, release),
                upstream=str(upstream),
                reference_commits=(fix,),
                no_build=True,
            )
            judgement = check(request)
            scenes.append(Scene(title, judgement, judgement.validation.status == wanted))
        return scenes
