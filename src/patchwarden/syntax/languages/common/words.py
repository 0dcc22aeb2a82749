"""Word lists that are pooled over languages, as a word too many only asks for a review."""

import re

from patchwarden.syntax.declarations import declares_by_keyword, is_outside_functions
from patchwarden.syntax.language import Names

KEYWORDS = frozenset(
    """NULL False None True and as assert async auto await bool break byte case catch char
    class const continue def default defer define defined del delete do double elif else
    endif enum except export extends extern false final finally float fn for from func
    function go goto if ifdef ifndef impl import in include inline instanceof int is
    lambda let long match mut new nil not null nullptr or pass private protected pub
    public raise range register return self short signed sizeof static struct super
    switch then this throw true try type typedef typeof undef undefined union unsigned
    use using var void volatile while with yield""".split()
)
NAMES_BY_KEYWORD = Names(
    keywords=KEYWORDS,
    built_in=None,
    declares=declares_by_keyword,
    exports=is_outside_functions,
    headers=(),
    sources=(),
    comments_and_strings=None,
)
"""For a language that declares with `let`, `def` and the like, and has no header files."""

SKIPS = re.compile(
    r"(?i)\w*skip\w*|xfail|expectedfailure|ignored?|disabled?\w*|xit|xdescribe|todo|only|NDEBUG"
    r"|assume[A-Z]\w*|xtest|//(?:go:| ?\+)build .*"
    r"|(?:magic|monkey)?(?:mock|patch)|stub|spyOn|setTimeout|suppress|recover|catch_unwind"
)
"""Also what stands in for the code under test, or keeps a failure from the runner."""
FOUND_FUNCTIONS = re.compile(r"(?i:test|main|setup).*|[A-Z][A-Z\d_]*")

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


def spelt_as(powers: dict[str, str], forms: tuple[str, ...]) -> dict[str, str]:
    """From each word of a power, in each form such as `'{}'`, to the power."""
    pairs = ((word, power) for power, words in powers.items() for word in words.split())
    return dict(sorted((form.format(word), power) for word, power in pairs for form in forms))


DANGEROUS_COMMANDS = spelt_as(_POWERS, ("{}",))
DANGEROUS_NAMES = dict(
    sorted(
        (form.format(word), power)
        for word, power in DANGEROUS_COMMANDS.items()
        if word not in ("curl", "wget")
        for form in ("{}", "'{}'", '"{}"', "`{}`", "'node:{}'", '"node:{}"')
    )
)
"""Each as a word, and as a string that is the word, as in `process["exit"]`."""
