"""The series that a spec's scripts apply."""

import os
import re
from collections.abc import Callable, Sequence

from patchwarden.audit.formats.packages.addresses import without_suffix
from patchwarden.audit.formats.packages.prepared import Prepared, unwrapped
from patchwarden.audit.formats.rpm.macros import BUILD, SOURCES
from patchwarden.audit.formats.rpm.prep_macros import FIX_MODES
from patchwarden.audit.formats.rpm.spec import SCRIPTS, Line, Spec
from patchwarden.audit.formats.scripts.edits import Edit
from patchwarden.audit.formats.scripts.shell import OwnFile
from patchwarden.audit.formats.scripts.trace import Command, Trace
from patchwarden.audit.formats.scripts.words import plain
from patchwarden.audit.plan import ListedPatch, PatchRules

RULES = PatchRules(max_fuzz=0)
_VARIABLES = {"RPM_SOURCE_DIR": SOURCES, "RPM_BUILD_DIR": BUILD, "RPM_BUILD_ROOT": "/buildroot"}
_UNKNOWN_MACRO = re.compile(r"\$\{rpm_(\w++)\}|%\{?\??(\w++)\}?")
_KEEPS_CODE = re.compile(
    r"gpg_?verify|openpgpverify|cargo_prep|gem_install|gemspec_\w+|(?:pom|mvn|pyproject)_\w+|ant|"
    r"(?:py3?|python3?)_(?:shebang_fix|fix_shebang)|_fixperms|python3?|make_build|configure|cmake|"
    r"(?:go|forge)meta|nodejs_fixdep|writevars"
)
"""Distributions' macros that are usual in `%prep`, and write no code that they are not given."""

_RPM_OWN = re.compile(r"__scm_\w++|__apply_patch|__spec_prep_\w++|___build_\w++|_buildshell")
_MAY_PATCH = re.compile(r"patch|git a")


class BuildScripts:
    """Follows `%prep` and the scripts after it. `names` are the package's own files."""

    def __init__(
        self, spec: Spec, names: Sequence[str], patch_named: Callable[[str], ListedPatch | None]
    ) -> None:
        self._spec, self._files = spec, [f"{SOURCES}/{name}" for name in names]
        self._prep = self._trace(spec.scripts.get("prep", []), BUILD)
        self._prep.run()
        tops = [each.folder for each in self._prep.commands if _ends_setup(each)]
        tops = tops or [each.folder for each in self._prep.commands if each.name == "patch"][:1]
        traces = {"%prep": self._prep}
        for section in (each for each in SCRIPTS[1:] if each in spec.scripts):
            trace = traces[f"%{section}"] = self._trace(
                spec.scripts[section], (tops or [BUILD])[-1]
            )
            if any(_MAY_PATCH.search(line.text) for line in spec.scripts[section]):
                trace.run()
        self._tops = tops
        self._unpacking = next(filter(_unpacks, self._prep.commands), None)
        places = {SOURCES, *self._spelt_source_folder()}

        def patch_at(path: str) -> ListedPatch | None:
            above, name = os.path.split(path)
            return patch_named(name) if above in places else None

        self.prepared = Prepared(traces, (tops or [BUILD])[0], RULES, patch_at)

    @property
    def archive(self) -> str:
        """The name of the main source: the one that is unpacked first."""
        names = [plain(name) for _, name in sorted(self._spec.sources.items())]
        words = map(os.path.basename, self._unpacking.words if self._unpacking else ())
        return next((word for word in words if word in names), "".join(names[:1]))

    def steps(self) -> list[ListedPatch]:
        """After `%setup -c`, a patch's paths may start with the archive's own folder."""
        if not self._unpacking or self._unpacking.folder != self.prepared.source:
            return self.prepared.steps
        name, version = self._spec.tags.get("name", ""), self._spec.tags.get("version", "")
        tops = {f"{name}-{version}", without_suffix(self.archive)} - {name, ""}
        return [unwrapped(step, tops) for step in self.prepared.steps]

    def edits(self, own_file: OwnFile) -> list[Edit]:
        """What `%install` moves about by a pattern has been built already."""
        return [
            each
            for each in self.prepared.edits(own_file)
            if each.name or each.script != "%install" or each.command not in ("mv", "rm")
        ]

    def why_unsure(self) -> str | None:
        """What the spec does to its source that could not be read."""
        if own := next(filter(_RPM_OWN.fullmatch, self._spec.macros.names), None):
            return f"it redefines rpm's own %{own}"
        if self._tops[:1] != self._tops[-1:]:
            return "its last %setup moves the build to another folder than the first"
        for command in self._prep.commands:
            found = _UNKNOWN_MACRO.fullmatch(command.words[0])
            name = found and (found[1] or found[2])
            if name == "code":
                return "shell or Lua writes a part of its %prep"
            if name and not _KEEPS_CODE.fullmatch(name):
                return f"its %prep uses %{name}, which it does not define"
        return "the shell of its %prep cannot be parsed" if self._prep.is_broken else None

    def _trace(self, lines: list[Line], folder: str) -> Trace:
        doubts = {at: line.doubt for at, line in enumerate(lines) if line.doubt}
        text = "".join(f"{line.text}\n" for line in lines)
        return Trace(text, _VARIABLES, folder, self._files, doubts)

    def _spelt_source_folder(self) -> list[str]:
        """`rpmspec -P` spells out the folder of the sources."""
        commands = [each for each in self._prep.commands if each.name == "rpmuncompress"]
        paths = [word for each in commands for word in each.words[1:] if word.startswith("/")]
        words = (word for each in self._prep.commands for word in each.words)
        paths += [each for each in words if self.archive and each.endswith(f"/{self.archive}")]
        return [os.path.dirname(path) for path in paths[:1]]


def _ends_setup(command: Command) -> bool:
    return [command.name, *command.words[1:]] == FIX_MODES.split()


def _unpacks(command: Command) -> bool:
    is_rpms_own = command.name == "rpmuncompress" and "-x" in command.words
    return is_rpms_own or command.name in ("tar", "unzip")
