"""Small verdicts and audits for the reports to show."""

from collections import Counter

from patchwarden.audit.records import Audit, MissingClone, Row
from patchwarden.backport.records import Excerpt, ExcerptLine, Hunk, HunkKind, PathClass, Validation
from patchwarden.findings import Finding, Note
from patchwarden.verdict import Gate, Status
from patchwarden.waivers import Waiver

HOSTILE = '</script></td><img src=x onerror="document.title=1">&amp;]]>[/b]\x1b[2J\u202e\0\udcff'

UPSTREAM = """\
 \tsize_t length = read_u16(packet);
+\tif (length >= sizeof(name))
+\t\treturn -EINVAL;
 \tmemcpy(name, packet + 2, length);
"""
BACKPORT = UPSTREAM.replace(">=", ">")


def lines(diff, start=10):
    rows = enumerate(diff.split("\n")[:-1], start)
    return tuple(ExcerptLine(line[0], number, line[1:]) for number, line in rows)


def excerpt(upstream=UPSTREAM, backport=BACKPORT, **fields):
    defaults = {
        "kind": HunkKind.ALTERED,
        "status": Status.DIVERGENT,
        "code": "hunk_altered",
        "message": "upstream's hunk fits as it is, yet a token differs",
        "path_class": PathClass.RUNTIME,
        "path": "src/packet.c",
        "function": "read_name",
        "line": 8,
    }
    return Excerpt(Hunk(**defaults | fields), lines(upstream, 41), lines(backport, 7))


def validation(*excerpts, findings=(), **fields):
    hunks = tuple(each.hunk for each in excerpts)
    own = [Finding(h.status, h.code, h.message, h.path, h.function, h.line) for h in hunks]
    same = Finding(Status.EQUIVALENT, "exact_match", "the same change as upstream's")
    found = sorted([*own, *findings, same], key=lambda finding: finding.status.rank)
    defaults = {
        "schema_version": 1,
        "status": found[0].status,
        "reason_code": found[0].code,
        "reason": str(found[0]),
        "workflow_status": "completed",
        "security_gate": Gate.EQUIVALENT,
        "gate_met": found[0].status.accepted,
        "build_status": "not_run",
        "reference_commits": ("0123456789abcdef" * 2 + "01234567",),
        "findings": tuple(found),
        "hunks": hunks,
        "limitations": ("Nothing was built.",),
    }
    return Validation(**defaults | fields)


def row(recipe, number, status, *, excerpts=(), **fields):
    cve = f"CVE-2099-{number:04}"
    defaults = {
        "path": f"recipes/{recipe}/files/{cve}.patch",
        "cves": (cve,),
        "status": status,
        "reason_code": f"because_{status}",
        "reason": f"the reason for {status}",
        "recipe": recipe,
        "sha256": "ab" * 32,
        "excerpts": excerpts,
        "validation": validation(*excerpts) if excerpts else None,
    }
    return Row(**defaults | fields)


def audit(*rows, **fields):
    summary = dict(Counter(str(each.status) for each in rows))
    return Audit(**{"path": "meta", "kind": "yocto", "summary": summary, "patches": rows} | fields)


def mixed_audit(**fields):
    """One row of each kind, best first."""
    waiver = Waiver(sha256="ab" * 32, reviewer="security team", reason="the helper is older here")
    return audit(
        row("alpha", 1, Status.EQUIVALENT),
        row("beta", 2, Status.EQUIVALENT, notes=(Note("upstream_follow_up", "abc1234 fixes it"),)),
        row("alpha", 3, Status.DIVERGENT, waiver=waiver),
        row("beta", 4, Status.NEEDS_REVIEW),
        row("gamma", 5, Status.NOT_EVALUATED),
        row("alpha", 6, Status.DIVERGENT, excerpts=(excerpt(),)),
        row("beta", 7, Status.REJECTED),
        clones_to_get=(MissingClone("https://example.org/gamma.git", ("gamma",), 1),),
        **fields,
    )


def hostile_excerpt():
    names = dict.fromkeys(("path", "function", "message"), HOSTILE)
    return excerpt(f"+a {HOSTILE}\n", f"+b {HOSTILE}\n", upstream_path=HOSTILE + "2", **names)


def hostile_audit():
    """Markup, escapes and undecodable bytes in every field that a patch's author can fill."""
    bad = HOSTILE
    fields = {
        **dict.fromkeys(("path", "reason", "upstream", "release", "header"), bad),
        **dict.fromkeys(("cves", "judged_with", "reference_commits", "reference_urls"), (bad,)),
        "notes": (Note("upstream_follow_up", bad),),
        "findings": (Finding(Status.DIVERGENT, "other", bad, bad + "3"),),
        "excerpts": (hostile_excerpt(),),
    }
    waiver = Waiver(sha256="ab" * 32, reviewer=bad, reason=bad)
    return audit(
        row(bad, 1, Status.DIVERGENT, **fields),
        row("plain", 2, Status.DIVERGENT, waiver=waiver, **fields),
        path=bad,
        since=bad,
        clones_to_get=(MissingClone("javascript:" + bad, (bad,), 1),),
        notes=(Note("note", bad),),
        limitations=(bad,),
    )
