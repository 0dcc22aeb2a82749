"""`%setup`, `%patch`, `%autosetup` and `%autopatch`, as the shell that rpm makes of them."""

import getopt
import shlex
from collections.abc import Mapping

from patchwarden.audit.formats.rpm.macros import BUILD, SOURCES, Macros
from patchwarden.audit.formats.scripts.words import GUESS, plain
from patchwarden.errors import InputError

FIX_MODES = "chmod -Rf a+rX,u+w,g-w,o-w ."
"""The last command of `%setup`, which is run at the top of the source."""

SURE = "\ue002"
"""Marks a line that counts as it is, whatever condition it is under."""

_GNU_PATCH = "%{__patch} --fuzz=%{_default_patch_fuzz} %{_default_patch_flags}"
_APPLIERS = {
    "patch": _GNU_PATCH,
    "gendiff": _GNU_PATCH,
    "bzr": "%{__patch}",
    "git": "%{__git} apply",
    "git_am": "%{__git} am",
    "hg": "%{__git} apply",
    "quilt": "%{__patch} -p1",
}


class PrepMacros:
    """`patches` has the file of each number, in the order of the spec, as far as it is read."""

    def __init__(self, macros: Macros, patches: Mapping[int, str]) -> None:
        self._macros, self._patches = macros, patches
        self.numbers_vary = False
        """Whether a patch's number depends on a patch that only some builds have."""
        macros.builtins |= {
            "setup": self._setup,
            "autosetup": self._autosetup,
            "autopatch": self._autopatch,
            "forgesetup": lambda _: self._setup(""),
            "forgeautosetup": lambda line: self._autosetup(line, "z:"),
            **{f"__scm_setup_{tool}": lambda _: "" for tool in _APPLIERS},
            "goprep": lambda _: self._setup(""),
            "patches": lambda _: " ".join(map(self._file, patches)),
        }

    def patch(self, line: str) -> str:
        """One `%patch` line, which rpm knows only at the start of a line."""
        first, *words = line.split()
        number = plain(first).removeprefix("%patch")
        options, rest, mark = _parsed("%patch", " ".join(words), "b:d:EF:o:p:P:Rz:Zs", "-b", "-z")
        numbers = [*filter(None, [number]), *(n for key, n in options if key == "-P"), *rest]
        kept = [key + each for key, each in options if key in ("-d", "-E", "-F", "-o", "-p", "-R")]
        command = " ".join([self._macros.expand(_GNU_PATCH), "-p0", *kept])
        return self._applied(
            command + GUESS * (GUESS in first or self.numbers_vary), numbers or ["0"], mark
        )

    def _setup(self, line: str) -> str:
        return self._unpacked(_parsed("%setup", line, "a:b:cCDn:Tq")[0])

    def _unpacked(self, options: list[tuple[str, str]]) -> str:
        if self._macros.is_passed_over:
            return ""
        given = dict(options)
        name = plain(given.get("-n") or self._macros.expand("%{name}-%{version}")).strip("\"'")
        self._macros.define("buildsubdir", name)

        def unpack(numbers: list[str]) -> list[str]:
            return [f"tar -xf {self._macros.expand(f'%{{SOURCE{each}}}')}" for each in numbers]

        first = unpack([] if "-T" in given else ["0"])
        before, after = (unpack([n for key, n in options if key == flag]) for flag in ("-b", "-a"))
        enter = f"cd {shlex.quote(name)}"
        lines = [f"cd {BUILD}", *([] if "-D" in given else [f"rm -rf {shlex.quote(name)}"])]
        lines += [enter, *first, *before] if "-c" in given else [*first, *before, enter]
        return "".join(f"{plain(each)}{SURE}\n" for each in (*lines, *after, FIX_MODES))

    def _autosetup(self, line: str, more: str = "") -> str:
        letters = f"a:b:cCDn:TvNS:p:q{more}"
        options, _, mark = _parsed("%autosetup", line, letters, "-n", "-a", "-b")
        given = dict(options)
        if "-S" in given:
            self._macros.define("__scm", given["-S"])
        strip = f"-p{given['-p']}" if "-p" in given else ""
        return self._unpacked(options) + ("" if "-N" in given else self._autopatch(strip + mark))

    def _autopatch(self, line: str) -> str:
        options, numbers, mark = _parsed("%autopatch", line, "vqp:m:M:")
        given = dict(options)
        limits = [given.get("-m", "0"), given.get("-M", "9" * 10)]
        tool = self._macros.expand("%{__scm}")
        if plain(tool) not in _APPLIERS or not all(map(_is_number, limits)):
            return "${rpm_autopatch}"
        low, high = map(int, limits)
        command = self._macros.expand(_APPLIERS[plain(tool)])
        command += f" -p{given['-p']}" if "-p" in given else ""
        mark += GUESS * (self.numbers_vary and bool(numbers or {"-m", "-M"} & given.keys()))
        chosen = [str(number) for number in self._patches if low <= number <= high]
        return self._applied(command, numbers or chosen, mark)

    def _applied(self, command: str, numbers: list[str], mark: str) -> str:
        lines = []
        for number in numbers:
            if _is_number(number) and int(number) in self._patches:
                lines.append(f"{command} < {self._file(int(number))}{mark}")
            elif _is_number(number) and not (mark or self._macros.is_guessing):
                lines.append(f"${{rpm_patch{number}}}")
            elif not _is_number(number):
                lines.append("${rpm_patch}")
        return "\n".join(lines)

    def _file(self, number: int) -> str:
        name = self._patches[number]
        return shlex.quote(f"{SOURCES}/{plain(name)}") + GUESS * (GUESS in name)


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= 10


def _parsed(
    macro: str, line: str, letters: str, *harmless: str
) -> tuple[list[tuple[str, str]], list[str], str]:
    """The options, the other words, and `GUESS` if more than a `harmless` value is a guess."""
    words = line.partition(" #")[0].split()
    pairs = zip(["", *words], words, strict=False)
    is_guess = any(
        GUESS in w and before not in harmless and w[:2] not in harmless for before, w in pairs
    )
    try:
        options, rest = getopt.gnu_getopt(plain(" ".join(words)).split(), letters)
    except getopt.GetoptError as error:
        raise InputError(f"{macro}: {error}") from None
    return options, rest, GUESS * (is_guess or any("${" in each for each in rest))
