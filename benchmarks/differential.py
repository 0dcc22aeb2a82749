"""How many inputs a second the comparison of four trees gets through, and the host's memory.

    python benchmarks/differential.py

A rate counts the whole of a second attempt in a series: its builds, the four trees and the two
that report coverage. Beside it stands the time of an input as a ratio to starting the bare probe.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.behaviours import C_BUILD, CASES, JAVASCRIPT, PYTHON, C, Project, cases_of, runners_for

from patchwarden.evidence import BuildPlan
from patchwarden.limits.proofs import FUNCTION_RUNS
from patchwarden.supervise import ProbePlan, Runners


def rate(project: Project, runners: Runners, language) -> float:
    project.judge(language.adapted("partial"), runners)
    began = time.perf_counter()
    verdict = project.judge(language.adapted("right"), runners)
    seconds = time.perf_counter() - began
    assert verdict.status == "verified", verdict.reason
    counts = verdict.reproducer.comparison
    return (counts.compared + counts.releases_differ) / seconds


def bare_rate(project: Project, sample: Path) -> float:
    subprocess.run(C_BUILD, shell=True, cwd=project.stable.path, check=True)
    began = time.perf_counter()
    for _ in range(500):
        subprocess.run([project.stable.path / "prog", sample], capture_output=True)
    return 500 / (time.perf_counter() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, language in (("Python", PYTHON), ("JavaScript", JAVASCRIPT)):
            project = Project.of(language, Path(folder, name), "hidden_functions")
            runners = runners_for(project.root, cases_of(language.path), FUNCTION_RUNS)
            found = rate(project, runners, language)
            print(f"a {name} function: {found:.0f} inputs a second (target: 1,000)")
        project, steps = Project.of(C, Path(folder, "c"), "differential"), []
        probe = ProbePlan(command="./prog {}", inputs=project.inputs(CASES))
        plan = BuildPlan(build_command=C_BUILD)
        found = rate(project, Runners(build_plan=plan, probe=probe, progress=steps.append), C)
        ratio = bare_rate(project, probe.inputs / "0") / found
        builds = sum(step.startswith("building") for step in steps)
    print(f"a C program: {found:.0f} inputs a second (target: 100), {ratio:.1f} bare runs each")
    print(f"builds for two attempts: {builds} (four unchanged trees, and two for each attempt)")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"the host's peak MiB: {peak:.0f} (target: under 500)")


if __name__ == "__main__":
    main()
