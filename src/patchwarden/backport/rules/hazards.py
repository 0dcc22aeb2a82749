"""What no passing test can excuse in code of the candidate's own."""

import re
from collections.abc import Iterator, Sequence

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.line_changes import first_added
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.path_classes import is_code
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.findings import Finding
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.language import SCRIPTS, Language

_POWERS = {
    "ends the process": "exit _exit _Exit quick_exit exit_group Exit abort quit halt kill killpg "
    "reallyExit SystemExit pthread_exit Goexit terminate atexit",
    "starts a program": "system popen fork vfork execl execle execlp execv execve execvp execvpe "
    "posix_spawn posix_spawnp spawn spawnSync execSync execFile execFileSync child_process "
    "subprocess Popen Command ProcessBuilder getRuntime CreateProcess syscall StartProcess",
    "opens a socket": "socket socketpair connect Socket ServerSocket create_connection "
    "createConnection createServer Dial DialTimeout Listen TcpStream TcpListener UdpSocket "
    "urlopen fetch XMLHttpRequest WebSocket dgram curl wget",
    "evaluates text": "eval exec Function __import__ import_module dlopen dlsym runInThisContext "
    "runInNewContext ScriptEngineManager ctypes asm __asm__ __builtins__ globalThis",
}
_POWER_OF = {word: power for power, words in _POWERS.items() for word in words.split()}
_SHELL_SPELLINGS = sorted(_POWER_OF)
_SPELLINGS = sorted(
    form.format(word)
    for word in _POWER_OF.keys() - {"curl", "wget"}
    for form in ("{}", "'{}'", '"{}"', "`{}`", "'node:{}'", '"node:{}"')
)
_BIDI = re.compile(rb"\xe2(?:\x80[\x8e\x8f\xaa-\xae]|\x81[\xa6-\xa9])")
_ARABIC_LETTER_MARK = b"\xd8\x9c"
"""Kept out of the pattern, which is far quicker with one first byte."""


def new_powers(reviews: Sequence[FileReview]) -> Iterator[Finding]:
    """Names that the candidate uses more often than upstream's change does. It is a word list:
    it catches the plain forms, and cannot catch a name that is put together at run time."""
    for review in reviews:
        versions = review.versions
        if not versions or all(each.code == "same" for each in review.outcomes):
            continue
        code = versions.candidate
        if code.language == Language.UNKNOWN and not is_code(review.case.path):
            continue
        spellings = _SHELL_SPELLINGS if code.language == Language.SHELL else _SPELLINGS
        for token in filter(None, map(code.lexicon.get, spellings)):
            if token not in code.text or not _is_used_more(versions, token):
                continue
            spans = (each.ours for each in review.outcomes if each.ours and each.code != "same")
            found = (code.text.find(token, span.b0, span.b1) for span in spans)
            at = next((at for at in found if at >= 0), code.text.find(token))
            message = f"new code {_power(code, token)}, and upstream's does not"
            place = review.case.path, code.name_at(at, at + 1), code.line_of(at)
            yield Finding.of("dangerous_call", message, *place)


def _is_used_more(versions: Versions, token: str) -> bool:
    if (gained := _uses(versions.candidate, token) - _uses(versions.baseline, token)) <= 0:
        return False
    return gained > _uses(versions.fixed, token) - _uses(versions.parent, token)


def _uses(code: Code, token: str) -> int:
    """`pattern.exec(text)` only matches; to start a program, a script needs child_process."""
    is_method = code.language in SCRIPTS and token == code.lexicon["exec"]
    return code.text.count(token) - (code.text.count(f".{token}(") if is_method else 0)


def _power(code: Code, token: str) -> str | None:
    """By the word, or by a string that is the word, as in `process["exit"]`."""
    return _POWER_OF.get(code.lexicon.spell(token).strip("'\"`").removeprefix("node:"))


def bidirectional_text(case: FileCase, sources: Sources) -> Iterator[Finding]:
    texts = texts_of(sources, case.baseline, case.candidate)
    if texts and not texts[1].isascii() and (line := first_added(_has_bidi, *texts)):
        message = "added text has bidirectional control characters, which can disguise code"
        yield Finding.of("bidirectional_text", message, case.path, None, line)


def _has_bidi(text: bytes) -> bool:
    return bool(_BIDI.search(text)) or (b"\xd8" in text and _ARABIC_LETTER_MARK in text)
