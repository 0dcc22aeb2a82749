"""The series that a spec's scripts apply."""

import os
import re
from collections.abc import Callable

from msgspec.structs import replace

from patchwarden.audit.formats.packages.addresses import without_suffix
from patchwarden.audit.formats.packages.prepared import Prepared, starts_with_folder
from patchwarden.audit.formats.rpm.macros import BUILD, SOURCES
from patchwarden.audit.formats.rpm.prep_macros import FIX_MODES
from patchwarden.audit.formats.rpm.spec import SCRIPTS, Line, Spec
from patchwarden.audit.formats.scripts.trace import Command, Trace
from patchwarden.audit.formats.scripts.words import plain
from patchwarden.audit.plan import ListedPatch, PatchRules

RULES = PatchRules(max_fuzz=0)
_VARIABLES = {"RPM_SOURCE_DIR": SOURCES, "RPM_BUILD_DIR": BUILD, "RPM_BUILD_ROOT": "/buildroot"}
_KEEPS_CODE = re.compile(
    r"gpgverify|openpgpverify|cargo_prep|gem_install|gemspec_\w+|(?:pom|mvn|pyproject)_\w+|"
    r"py3?_shebang_fix|_fixperms|python3?|make_build|configure|(?:go|forge)meta|nodejs_fixdep"
)
"""Distributions' macros that are usual in `%prep`, and write no code that they are not given."""
_RPM_OWN = re.compile(r"__scm_\w++|__apply_patch|__spec_\w++|___build_\w++|_buildshell")


def prepared(
    spec: Spec, names: list[str], patch_named: Callable[[str], ListedPatch | None]
) -> Prepared:
    """Follow the scripts. `names` are the package's own files."""
    lines = [Line(f"{name}={each}", None) for name, each in _VARIABLES.items()]
    top = BUILD
    for section in (each for each in SCRIPTS if each in spec.scripts):
        lines += [Line(f"(\ncd '{top}'", None), *spec.scripts[section], Line(")", None)]
        if section == "prep":
            trace = _traced(lines, names)
            top = next((each.folder for each in reversed(trace.commands) if _ends_setup(each)), top)
    is_whole = any(
        re.search(r"patch|git a", line.text)
        for s in SCRIPTS[1:]
        for line in spec.scripts.get(s, ())
    )
    if is_whole or "prep" not in spec.scripts:
        trace = _traced(lines, names)
    places = {SOURCES, *_source_folders(trace.commands, spec)}

    def patch_at(path: str) -> ListedPatch | None:
        return patch_named(os.path.basename(path)) if os.path.dirname(path) in places else None

    source = next((each.folder for each in trace.commands if _ends_setup(each)), None)
    source = source or next((c.folder for c in trace.commands if c.name == "patch"), BUILD)
    rest = "\n".join(line.text for line in lines)[len(os.fsdecode(trace.script)) :]
    return Prepared(trace, source, RULES, patch_at, rest)


def why_unsure(spec: Spec, script: Prepared) -> str | None:
    """What the spec does to its source that could not be read."""
    if own := next(filter(_RPM_OWN.fullmatch, spec.macros.names), None):
        return f"it redefines rpm's own %{own}"
    for line in spec.scripts.get("prep", ()):
        found = re.match(r"\s*+\$\{rpm_(\w++)\}(?:\s|$)", line.text)
        if found and not _KEEPS_CODE.fullmatch(found[1]) and _is_command(line.text, script):
            if found[1] == "code":
                return "shell or Lua writes a part of its %prep"
            return f"its %prep uses %{found[1]}, which it does not define"
    return "the shell of its scripts cannot be parsed" if _is_broken(script) else None


def unwrapped(step: ListedPatch, spec: Spec) -> ListedPatch:
    """After `%setup -c`, a patch's paths start with the archive's own folder."""
    name, version = spec.tags.get("name", ""), spec.tags.get("version", "")
    tops = {f"{name}-{version}", without_suffix(plain(spec.sources.get(0, "")))} - {name, ""}
    top, _, below = step.directory.partition("/")
    if top in tops:
        return replace(step, directory=below)
    if not top and step.strip >= 0 and starts_with_folder(step, step.strip, tops):
        return replace(step, strip=step.strip + 1)
    return step


def is_wrapped(script: Prepared) -> bool:
    """Whether the first archive is unpacked within the folder that `%setup` ends in."""
    first = next(filter(_unpacks, script.trace.commands), None)
    return bool(first and first.folder == script.source)


def _traced(lines: list[Line], names: list[str]) -> Trace:
    rows = [Line(text, line.doubt) for line in lines for text in line.text.split("\n")]
    doubts = {at: line.doubt for at, line in enumerate(rows) if line.doubt}
    files = [f"{SOURCES}/{name}" for name in names]
    trace = Trace("\n".join(line.text for line in rows), {}, BUILD, files, doubts)
    trace.run()
    return trace


def _is_command(text: str, script: Prepared) -> bool:
    """A line may also go on from the one before, or be in a here-document."""
    return any(each.words[0] == text.split()[0] for each in script.trace.commands)


def _is_broken(script: Prepared) -> bool:
    return any(each.type == "ERROR" for each in script.trace.root.children[: len(_VARIABLES) + 1])


def _ends_setup(command: Command) -> bool:
    return [command.name, *command.words[1:]] == FIX_MODES.split()


def _unpacks(command: Command) -> bool:
    return command.name in ("tar", "unzip") or {"rpmuncompress", "-x"} <= {
        command.name,
        *command.words,
    }


def _source_folders(commands: list[Command], spec: Spec) -> list[str]:
    """`rpmspec -P` spells out the folder of the sources."""
    first = plain(spec.sources.get(min(spec.sources, default=0), ""))
    paths = (word for each in commands for word in each.words if word.startswith("/"))
    return [os.path.dirname(path) for path in paths if os.path.basename(path) == first][:1]
