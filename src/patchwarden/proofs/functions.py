"""The `hidden_functions` runner: a suite's functions and adapters, on inputs grown from its cases.

It uses the suite's drivers. A gauge's marks come from our own adapter, called after each input.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from patchwarden.hidden import Verifier, values
from patchwarden.hidden.build_step import Runnable
from patchwarden.hidden.comparison import parse_output
from patchwarden.hidden.driver_protocol import NOT_IMPORTED, Answer, Reason
from patchwarden.hidden.suite import Call
from patchwarden.limits import proofs as limits
from patchwarden.proofs.arguments import arguments_of, value_of
from patchwarden.proofs.behaviour import CannotRun, Role
from patchwarden.proofs.coverage import javascript, python
from patchwarden.proofs.coverage.points import Point
from patchwarden.proofs.coverage.rewriting import rewritten
from patchwarden.proofs.kept import Kept
from patchwarden.proofs.search.inputs import Input
from patchwarden.proofs.search.rule import NOT_RUN, STALLED, Behaviour, Ending
from patchwarden.proofs.search.run import Budget
from patchwarden.proofs.search.trees import Seen
from patchwarden.source.tree import Tree

_TAKERS = {True: "patchwarden_marks.py", False: "patchwarden_marks.cjs"}
"""By whether a call is to Python."""
_ADAPTERS = {_TAKERS[True]: python.TAKE_MARKS, _TAKERS[False]: javascript.TAKE_MARKS}
_ENDINGS = {
    **dict.fromkeys(NOT_IMPORTED, Ending.NOT_LOADED),
    **dict.fromkeys((Reason.TIMEOUT, Reason.CASE_TIMEOUT, Reason.CPU_LIMIT), Ending.HUNG),
    **dict.fromkeys((Reason.MEMORY_LIMIT, Reason.PROCESS_LIMIT), Ending.EXHAUSTED),
    Reason.OUTPUT_LIMIT: Ending.FLOODED,
    Reason.NOT_RUN: Ending.NOT_RUN,
}


class Functions:
    what = "the suite's code"

    def __init__(
        self,
        verifier: Verifier,
        runnable: Callable[[Tree], AbstractContextManager[Runnable]],
        path_map: Mapping[str, str],
        kept: Kept,
        runs: int,
    ) -> None:
        size = min(limits.FUNCTION_ROUND, runs // 3)
        self.budget = Budget(runs, size, runs * limits.FUNCTION_PATIENCE)
        suite, self._runnable, self._kept = verifier.suite, runnable, kept
        self._upstream_paths = {ours: theirs for theirs, ours in path_map.items()}
        patience = min(suite.limits.timeout_ms, limits.FUNCTION_SECONDS * 1000)
        kinds: dict[tuple[Call, float], str] = {}
        self._seeds = []
        for case in suite.cases:
            call = replace(case.call, arguments="", timeout_ms=case.call.timeout_ms or patience)
            target = kinds.setdefault((call, case.tolerance), str(len(kinds)))
            self._seeds.append(Input(target, value_of(case.call)))
        self.targets = {target: kind for kind, target in kinds.items()}
        roomy = replace(
            suite.limits,
            timeout_ms=limits.FUNCTION_ROUND_SECONDS * 1000,
            max_memory_mb=suite.limits.max_memory_mb + limits.FUNCTION_ROUND_MB,
            max_output_bytes=limits.PROBE_OUTPUT_BYTES,
        )
        adapters = {**suite.adapters, **{name: text.decode() for name, text in _ADAPTERS.items()}}
        self.runner = replace(verifier.runner, limits=roomy, adapters=adapters)
        self._encoded: tuple[Sequence[Input], list[str]] = (), []
        self._lock = threading.Lock()

    def subject(self, tree: Tree, role: Role) -> "_Loaded":
        if not (loaded := self._load(tree, role, is_gauge=False)):
            raise CannotRun(f"{role.name} does not build")
        if role.is_upstreams:
            firsts = list({each.target: each for each in reversed(self._seeds)}.values())
            if all(each.behaviour.ending == Ending.NOT_LOADED for each in loaded.run(firsts)):
                raise CannotRun(f"{role.name} does not load the suite's functions")
        return loaded

    def gauge(
        self, tree: Tree, role: Role, paths: Collection[str]
    ) -> tuple["_Loaded", list[Point]] | None:
        copy, points = rewritten(tree, paths)
        loaded = self._load(copy, role, is_gauge=True) if points else None
        return (loaded, points) if loaded else None

    def seeds(self, test_data: Sequence[tuple[str | None, bytes]]) -> list[Input]:
        """Upstream's test data comes in through the hints, in place of each text of these."""
        return self._seeds

    def describe(self, found: Input) -> tuple[dict[str, object], dict[str, bytes]]:
        """In the words of a suite, so that it can be added to one as a case."""
        call, _ = self.targets[found.target]
        where = {"adapter" if call.adapter else "modulePath": call.module_path}
        given = json.loads(arguments_of(found.value, call))
        return {"input": {**where, "exportName": call.export_name, **given}}, {}

    def arguments(self, inputs: Sequence[Input]) -> list[str]:
        """Every tree asks for the same round's."""
        with self._lock:
            if self._encoded[0] is not inputs:
                texts = [arguments_of(e.value, self.targets[e.target][0]) for e in inputs]
                self._encoded = inputs, texts
            return self._encoded[1]

    def _load(self, tree: Tree, role: Role, *, is_gauge: bool) -> "_Loaded | None":
        def make(stack: ExitStack) -> Path | None:
            return stack.enter_context(self._runnable(tree)).folder

        folder = self._kept.get(("functions", tree.id), make)
        paths = self._upstream_paths if role.is_upstreams else {}
        return _Loaded(self, folder, paths, is_gauge) if folder else None


@dataclass(eq=False)
class _Loaded:
    functions: Functions
    folder: Path
    paths: Mapping[str, str]
    is_gauge: bool

    def run(self, inputs: Sequence[Input], *, carefully: bool = False) -> list[Seen]:
        """After a crash or a stall, a fresh sandbox takes the inputs that are left."""
        kinds = [self.functions.targets[each.target] for each in inputs]
        calls = [
            replace(
                call,
                module_path=self._path(call),
                arguments=arguments,
                isolated=call.isolated and carefully,
            )
            for (call, _), arguments in zip(kinds, self.functions.arguments(inputs), strict=True)
        ]
        seen, waiting = [Seen(NOT_RUN)] * len(calls), list(range(len(calls)))
        for _ in range(len(calls) if carefully else limits.FUNCTION_RESTARTS):
            answers = self._answers([calls[index] for index in waiting])
            for index, (answer, marks) in zip(waiting, answers, strict=True):
                seen[index] = Seen(_behaviour(answer, *kinds[index]), marks)
            waiting = [index for index in waiting if seen[index].behaviour is NOT_RUN]
            if not waiting or (not carefully and _stalls(seen) >= limits.STALLS):
                break
        return seen

    def _path(self, call: Call) -> str:
        path = call.module_path
        return path if call.adapter else self.paths.get(path, path)

    def _answers(self, calls: list[Call]) -> list[tuple[Answer, int]]:
        if self.is_gauge:
            none, typed = '{"args":[],"kwargs":{}}', calls[0].typed
            take = {
                is_python: Call(name, "take", none, calls[0].timeout_ms, adapter=True, typed=typed)
                for is_python, name in _TAKERS.items()
            }
            calls = [each for call in calls for each in (call, take[call.is_python])]
        answers = self.functions.runner.run(self.folder, calls, after_timeouts=False).each
        if not self.is_gauge:
            return [(each, 0) for each in answers]
        return list(zip(answers[::2], map(_marks, answers[1::2]), strict=True))


def _stalls(seen: list[Seen]) -> int:
    return sum(each.behaviour.ending in STALLED for each in seen)


def _marks(answer: Answer) -> int:
    with suppress(ValueError):
        return int((answer.value or "0").strip('"'), 16)
    return 0


def _behaviour(answer: Answer, call: Call, tolerance: float) -> Behaviour:
    if answer.fault == Reason.NOT_JSON:
        return Behaviour(Ending.FINISHED, "returned what is not JSON")
    if answer.fault:
        ending = _ENDINGS.get(answer.fault, Ending.CRASHED)
        return NOT_RUN if ending == Ending.NOT_RUN else Behaviour(ending, shown=answer.fault)
    if (text := answer.value) is None:
        return Behaviour(Ending.FINISHED, f"raised {answer.raised}")
    if "{" in text or tolerance:  # the order of an object's keys is no behaviour
        with suppress(values.NotJSON, OverflowError):
            text = json.dumps(_rounded(parse_output(call, text), tolerance), sort_keys=True)
    if len(text) <= limits.SHOWN_BYTES:
        return Behaviour(Ending.FINISHED, f"returned {text}")
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    return Behaviour(Ending.FINISHED, f"returned a value, {digest}", text[: limits.SHOWN_BYTES])


def _rounded(value: Any, tolerance: float) -> Any:
    """To the nearest multiple of a case's tolerance."""
    if tolerance and isinstance(value, list):
        return [_rounded(each, tolerance) for each in value]
    if tolerance and isinstance(value, dict):
        if list(value) == ["$float"] and value["$float"][-1].isdigit():
            return _rounded(float(value["$float"]), tolerance)
        return {key: _rounded(each, tolerance) for key, each in value.items()}
    is_number = tolerance and type(value) in (int, float)
    return round(value / tolerance) * tolerance if is_number else value
