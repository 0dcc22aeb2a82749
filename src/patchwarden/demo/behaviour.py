"""The demo's last part: two adaptations that pass the same two cases, held to upstream's fix."""

import tempfile
from contextlib import closing
from pathlib import Path

from patchwarden import strict_json
from patchwarden.demo.hidden import DemoStep, operator_options
from patchwarden.demo.hidden_example import CASES, MODULE, SUITE
from patchwarden.demo.history import commit_files
from patchwarden.evidence import BuildPlan
from patchwarden.gate import CheckRequest, check
from patchwarden.limits.proofs import REPORT_BYTES
from patchwarden.proofs.runners import Runners
from patchwarden.verdict import Status

_CVE = "CVE-2099-0001"
_UPSTREAM = 'def is_safe(name):\n    parts = name.split("/")\n    return parts[0] != ""%s\n'
_FIX = ' and ".." not in parts'
_RELEASE = 'def is_safe(name):\n    return name[:1] not in ("", "/")%s\n'
_ADAPTATIONS = (
    ("An adaptation that is right", ' and "/../" not in f"/{name}/"', Status.VERIFIED),
    ("One that looks only at the start", ' and not name.startswith("../")', Status.NEEDS_REVIEW),
)


def run_behaviour_demo() -> list[DemoStep]:
    """Runs in the real sandbox; CannotEvaluate if this machine has none."""
    with tempfile.TemporaryDirectory(prefix="patchwarden-demo-") as scratch:
        upstream, stable, out, info = (Path(scratch, n) for n in ("up", "stable", "out", "cve"))
        parent = commit_files(upstream, {MODULE: (_UPSTREAM % "").encode()})
        fix = commit_files(upstream, {MODULE: (_UPSTREAM % _FIX).encode()}, parent)
        release = commit_files(stable, {MODULE: (_RELEASE % "").encode()})
        entry = {"hashes": [fix], "semantic_validation": {"reproducer": "hidden_functions"}}
        info.write_text(strict_json.dumps({_CVE: entry}))
        runners = Runners(
            hidden=operator_options(Path(scratch, "keys"), {**SUITE, "cases": CASES[:2]}),
            build_plan=BuildPlan(build_command=f"test -s {MODULE}"),
            function_runs=1000,
        )
        steps = []
        with closing(runners):
            for title, condition, wanted in _ADAPTATIONS:
                files = {MODULE: (_RELEASE % condition).encode()}
                request = CheckRequest(
                    repo=str(stable),
                    upstream=str(upstream),
                    baseline=release,
                    candidate=commit_files(stable, files, release),
                    cve_info=str(info),
                    cve_id=_CVE,
                    out=str(out),
                )
                verdict = check(request, reproducers=runners).validation
                detail = verdict.reproducer.reason if verdict.reproducer else verdict.reason
                if (saved := out / "counterexample.json").exists():
                    found = strict_json.load(saved, limit=REPORT_BYTES, what="the counterexample")
                    detail += f"\n  it passes both given cases; try {found['input']['args'][0]!r}"
                steps.append(DemoStep(title, verdict.status, detail, verdict.status == wanted))
        return steps
