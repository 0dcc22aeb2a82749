"""Whether the commits that a patch cites say that they fix some other CVE."""

import re
from collections.abc import Collection, Sequence

from patchwarden.claims.advised_fixes import is_a_release
from patchwarden.claims.headers import cve_ids
from patchwarden.claims.references import Upstream, subject_of
from patchwarden.findings import Finding
from patchwarden.source.objects import Commit

_CVE = r"CVE[-_]\d{4}[-_]\d{4,19}"
_CVES = rf"{_CVE}(?:(?:,| and|, and|/) ?{_CVE}){{0,9}}"
_ITS_FIX = r"(?:fix(?:es|ing)?|patch(?:es)?|changes?|commit|mitigation|hardening|update)"
_HARM = r"(?:regress(?:ions?|ed)|broken?|breakage|fallout|side[- ]effect|introduced|caused)"
_BLAMED = re.compile(
    "|".join(
        (
            # "a regression from the fix for CVE-1", but not "a regression test for CVE-1"
            rf"\b{_HARM}\b(?! tests?\b)(?:(?!{_CVE})[^.;]){{0,60}}?"
            rf"\b(?:by|from|in|with|since|after|of|when|while|due to|following) "
            rf"(?:(?:the|our|a|an|recent|earlier|previous|original|security|{_ITS_FIX}|for|of|to"
            rf"|in|that|which|fixed|[0-9a-f]{{7,64}})\W{{1,3}}){{0,8}}{_CVES}",
            # "the fix for CVE-1 broke this", "the CVE-1 fix was incomplete"
            rf"(?:\b{_ITS_FIX} (?:for|of|to) {_CVES}|{_CVES} {_ITS_FIX})(?: \([^)]{{0,80}}\))?,? "
            r"(?:\w+ ){0,2}?(?:broke|breaks|caused|causes|introduced|regress\w+|incomplete)\b"
            r"(?! tests?\b)",
            rf"{_CVES} regression\b(?! tests?\b)",
            rf"\b(?:incomplete|insufficient) {_ITS_FIX} (?:for|of) {_CVES}",
            # the subject of the commit that a `Fixes:` line blames
            r"\bFixes: [0-9a-f]{7,64} \(\"[^\"]{0,200}\"",
        )
    ),
    re.I,
)
_ASIDE = re.compile(
    r"(?<!-)\b(?:(?:un)?like|similar\w*|(?:un)?related|see|cf|compare|same as|follow[- ]?up"
    r"|reverts?|variant|incomplete|insufficient|regress\w+(?! tests?\b)|since|after|while|during"
    r"|because of|due to|prepar\w+|needed (?:for|by)|not|\w+n't|no longer"
    r"|(?:fix|patch|change|commit|mitigation|tests?) (?:for|of))\b(?:\W++\w++){0,4}\W*+$",
    re.I,
)
"""Words just before a CVE's id that make it some other matter than the commit's own."""
_ITS_OWN_FIX = re.compile(
    r"(?:^\W*+(?:[\w./-]++: )?(?:security |complete )?"
    r"|\b(?:this is (?:the|a)|add(?:s|ed)?(?: a)?) )"
    rf"{_ITS_FIX} (?:for|of)(?: security issue)?\W*+$",
    re.I,
)
_CLAIMS = re.compile(
    r"\b(?:fix(?:e[sd])?|address\w*|resolve\w*|close[sd]|mitigat\w+|prevent\w*|assigned|allocated"
    r"|(?:known|tracked|reported|identified) as|th(?:is|at) (?:\w+ )?is|bug|security)\b",
    re.I,
)
_LABEL_WORDS = 3


def is_said_to_fix(commits: Sequence[Commit], cve: str) -> bool:
    """Whether upstream gives the CVE as what a commit fixes, and does not merely mention it."""
    return any(
        _claims(sentence, cve, is_subject=not at)
        for commit in commits
        if cve in cves_fixed_by([commit]) and not subject_of(commit).startswith("Revert")
        for at, paragraph in enumerate(re.split(r"\n\s*\n", commit.message))
        for sentence in re.split(r"(?<!\bcf)[.;!]\s|\n(?=[\w-]+: |[*-] )", paragraph)
    )


def _claims(sentence: str, cve: str, *, is_subject: bool) -> bool:
    text = " ".join(sentence.split())
    is_label = len([word for word in text.split() if not cve_ids(word)]) <= _LABEL_WORDS
    for found in re.finditer(_CVE, text, re.I):
        before = re.sub(r"\S*/\S*$", "", text[max(found.start() - 200, 0) : found.start()])
        is_aside = _ASIDE.search(before) and not _ITS_OWN_FIX.search(before)
        if cve in cve_ids(found[0]) and not is_aside:
            return bool(is_subject or is_label or not before or _CLAIMS.search(text))
    return False


def cves_fixed_by(commits: Sequence[Commit]) -> list[str]:
    """The CVEs that the commits name, other than as the cause of a regression."""
    messages = [" ".join(re.sub(r"\n\s*\n", ". ", each.message).split()) for each in commits]
    blamed = {cve for text in messages for hit in _BLAMED.findall(text) for cve in cve_ids(hit)}
    return [cve for cve in cve_ids(" ".join(messages)) if cve not in blamed]


def says_it_fixes(commit: Commit, cves: Collection[str], upstream: Upstream) -> bool:
    """A revert names the CVE too, and so does the commit that marks the next release."""
    return (
        bool(set(cves) & set(cves_fixed_by([commit])))
        and not subject_of(commit).startswith('Revert "')
        and not is_a_release(commit, upstream)
    )


def other_cves(cves: Collection[str], commits: Sequence[Commit]) -> list[Finding]:
    """A finding if the commits name CVEs and none of `cves`.

    A CVE whose fix they blame for a regression is not one that they claim to fix.
    """
    if not cves or set(cves) & set(cve_ids(" ".join(each.message for each in commits))):
        return []
    if not (named := cves_fixed_by(commits)):
        return []
    message = (
        f"the patch is for {', '.join(list(cves)[:5])}, but its reference names only "
        f"{', '.join(named[:5])}; check that it is the right fix"
    )
    return [Finding.of("reference_names_other_cve", message)]
