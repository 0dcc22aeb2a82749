"""The `differential` runner: each tree is built, and the operator's probe runs on input files."""

import base64
import re
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate
from patchwarden.evidence.runner import BuildPlan, BuildRun, failed_build, run_tests
from patchwarden.limits import proofs as limits
from patchwarden.limits.sandbox import START_SECONDS
from patchwarden.proofs.behaviour import PARENT, CannotRun, Role
from patchwarden.proofs.compilers import OURS, driver_file, with_compilers
from patchwarden.proofs.coverage.javascript import SAVE_MARKS
from patchwarden.proofs.coverage.points import MARKS_FILE, Point
from patchwarden.proofs.coverage.rewriting import rewritten
from patchwarden.proofs.kept import Kept
from patchwarden.proofs.probe import ProbePlan
from patchwarden.proofs.search.inputs import Input
from patchwarden.proofs.search.rule import NOT_RUN, Behaviour, Ending
from patchwarden.proofs.search.run import Budget
from patchwarden.proofs.search.trees import Seen
from patchwarden.sandbox import Limit
from patchwarden.sandbox.image.runtimes import python_program
from patchwarden.sandbox.process import SYSTEM_PATH, run_tool
from patchwarden.sandbox.workspace import layout
from patchwarden.sandbox.workspace.run import (
    Confinement,
    Mount,
    Outcome,
    run_in_workspace,
    throwaway_folder,
)
from patchwarden.source.snapshot import write_snapshot
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of

_NEEDS_NO_SHELL = re.compile(r"(?:[\w./+,:@%=\- ]|\{\})+")
_MARKS = "/tmp/.patchwarden-marks"
_ROUNDS, _ROUND_INPUTS = 8, (25, 500)


class _Report(msgspec.Struct):
    answers: list[tuple[str, str, str, str]]
    points: list[tuple[str, int, int]]


@dataclass(eq=False)
class _Built:
    """A built tree. A gauge has the points of its rewritten files, then those of `compiled`."""

    probe: ProbePlan
    confinement: Confinement
    folder: Path
    failure: Outcome | None
    rewritten_points: int = 0
    compiled: Sequence[str] = ()

    def run(self, inputs: Sequence[Input], *, carefully: bool = False) -> list[Seen]:
        """If the driver itself is lost, the inputs are tried singly, to see which did that."""
        outcome, seen, _ = self.start(inputs, len(inputs) if carefully else limits.STALLS)
        if seen is None and len(inputs) > 1:
            seen, losses = [], 0
            for each in inputs:
                if losses < limits.STALLS or carefully:
                    seen += self.run([each])
                    losses += seen[-1].behaviour.ending != Ending.FINISHED
        elif seen is None:
            ending = Ending.EXHAUSTED if outcome.limit == Limit.MEMORY else Ending.CRASHED
            seen = [Seen(Behaviour(ending, shown="its sandbox ended early"))]
        return (seen + [Seen(NOT_RUN)] * len(inputs))[: len(inputs)]

    def start(
        self, inputs: Sequence[Input], stalls: int
    ) -> tuple[Outcome, list[Seen] | None, list[Point]]:
        """With no inputs, the driver lists the compiled points and runs nothing of the tree."""
        command, contents = self.probe.command.strip(), [_content(each) for each in inputs]
        is_plain = _NEEDS_NO_SHELL.fullmatch(command)
        request = {
            "command": command,
            "argv": command.split() if is_plain else ["/bin/sh", "-c", command],
            "inputs": [(each.target, len(_content(each))) for each in inputs],
            "compiled": self.compiled,
            "first": self.rewritten_points,
            "marks": _MARKS if self.rewritten_points else None,
            "seconds": self.probe.seconds,
            "stalls": stalls,
            "output": limits.PROBE_OUTPUT_BYTES,
            "memory": limits.PROBE_MEMORY_BYTES,
            "shown": limits.SHOWN_BYTES,
        }
        files = {f"{OURS}/{name}": driver_file(name) for name in ("probe.py", "gcov.py")}
        outcome = run_in_workspace(
            f"exec {shlex.quote(str(python_program()))} -I -S -B {OURS}/probe.py",
            self.folder,
            self._confined(len(inputs)),
            stdin=b"".join([strict_json.compact(request).encode(), b"\n", *contents]),
            files=files | {f"{OURS}/marks.cjs": SAVE_MARKS},
            keep=limits.REPORT_BYTES,
        )
        try:
            report = msgspec.json.decode(outcome.stdout, type=_Report)
            seen = [
                Seen(Behaviour(Ending[ending], result, shown), int(marks, 16))
                for ending, result, shown, marks in report.answers
            ]
        except (ValueError, KeyError):
            return outcome, None, []
        found = [Point(path, at, at, "way" if way else "line") for path, at, way in report.points]
        return outcome, seen, found

    def _confined(self, inputs: int) -> Confinement:
        """No network, whatever the build had, and nothing writable that another tree can see."""
        given = self.confinement
        mounts = [replace(each, writable=False) for each in given.mounts]
        if not layout.is_taken(str(python_program()), given):
            mounts.append(Mount(Path(sys.base_prefix), str(Path(sys.base_prefix).resolve())))
        environment = {"ASAN_OPTIONS": "symbolize=0", "PYTHONHASHSEED": "0", **given.environment}
        if self.rewritten_points:
            options = f"{environment.get('NODE_OPTIONS', '')} --require {OURS}/marks.cjs"
            environment |= {MARKS_FILE: _MARKS, "NODE_OPTIONS": options}
        return replace(
            given,
            seconds=4 * START_SECONDS + inputs * (self.probe.seconds + 1),
            mounts=tuple(mounts),
            environment=environment,
            network=False,
        )


class Programs:
    what = "the probe"

    def __init__(
        self,
        probe: ProbePlan,
        build_command: str | None,
        confinement: Callable[[], Confinement],
        kept: Kept,
        work_dir: Path | None,
        say: Callable[[str], None],
    ) -> None:
        self._probe, self._build_command, self._confinement = probe, build_command, confinement
        self._kept, self._work_dir, self._say = kept, work_dir, say
        least, most = _ROUND_INPUTS
        self.budget = Budget(probe.runs, max(least, min(most, probe.runs // _ROUNDS)))

    def test(self, tree: Tree, plan: BuildPlan, say: Callable[[str], None]) -> BuildRun:
        """Build evidence from the probe's own build. The tests may change their copy."""
        built = self._plain(tree, f"tree {tree.id[:12]}")
        if built.failure:
            return failed_build(tree, built.failure)
        with throwaway_folder(self._work_dir) as checkout:
            if plan.test_command:
                copy = ["cp", "-aT", "--", str(built.folder), str(checkout)]
                run_tool(copy, env={"PATH": SYSTEM_PATH})
            return run_tests(tree, plan, checkout, say)

    def subject(self, tree: Tree, role: Role) -> _Built:
        built = self._plain(tree, role.name)
        if built.failure:
            self._say(built.failure.tail())
            raise CannotRun(
                f"{role.name} does not build: the build command {built.failure.describe()}"
            )
        if role == PARENT:
            self._require_driver(built)
        return built

    def gauge(
        self, tree: Tree, role: Role, paths: Collection[str]
    ) -> tuple[_Built, list[Point]] | None:
        def make(stack: ExitStack) -> tuple[_Built, list[Point]] | None:
            copy, points = rewritten(tree, paths)
            compiled = sorted(path for path in paths if language_of(path).coverage == "compiler")
            if not (points or compiled):
                return None
            built = self._build(copy, f"{role.name} for coverage", compiled, stack)
            if built.failure:
                self._say(f"{role.name} does not build for coverage\n{built.failure.tail()}")
                return None
            built.rewritten_points, built.compiled = len(points), compiled
            points += built.start([], 0)[2] if compiled else []
            return (built, points) if points else None

        if found := self._kept.get(("gauge", tree.id, frozenset(paths)), make):
            found[0].confinement = self._confinement()
        return found

    def seeds(self, test_data: Sequence[tuple[str | None, bytes]]) -> list[Input]:
        """A string from upstream's tests gets the suffix of the first file."""
        named = [*self._probe.seeds, *test_data] or [(None, b"")]
        usual = next((name for name, _ in named if name), "")
        own, budget = len(self._probe.seeds), self._probe.runs // 2
        return [Input(_suffix(name or usual), data) for name, data in named[: own + budget or 1]]

    def describe(self, found: Input) -> tuple[dict[str, object], dict[str, bytes]]:
        data = _content(found)
        fields: dict[str, object] = {
            "build_cmd": self._build_command,
            "probe_cmd": self._probe.command,
            "input_path": f"/tmp/input{found.target}",
            "input": data.decode(errors="backslashreplace"),
            "input_base64": base64.b64encode(data).decode(),
        }
        return fields, {".input": data}

    def _plain(self, tree: Tree, name: str) -> _Built:
        built = self._kept.get(("program", tree.id), partial(self._build, tree, name, ()))
        built.confinement = self._confinement()  # an earlier job's hid other folders
        return built

    def _build(self, tree: Tree, name: str, covered: Sequence[str], stack: ExitStack) -> _Built:
        folder, confinement = (
            stack.enter_context(throwaway_folder(self._work_dir)),
            self._confinement(),
        )
        write_snapshot(tree, folder)
        failure = None
        if self._build_command:
            self._say(f"building {name}")
            for_build, files = with_compilers(confinement, covered)
            outcome = run_in_workspace(self._build_command, folder, for_build, files=files)
            failure = None if outcome.ok else outcome
        return _Built(self._probe, confinement, folder, failure)

    def _require_driver(self, built: _Built) -> None:
        outcome, seen, _ = built.start([], 0)
        if seen is None:
            raise CannotEvaluate(
                f"{python_program()} does not start in the sandbox ({outcome.tail()[-300:]}); "
                "make its folder readable by everyone",
                code="sandbox_unavailable",
            )


def _content(each: Input) -> bytes:
    assert isinstance(each.value, bytes)
    return each.value


def _suffix(name: str) -> str:
    """Some programs go by it. It is put into a shell command, so it must be plain."""
    suffix = PurePosixPath(name).suffix
    return suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", suffix) else ""
