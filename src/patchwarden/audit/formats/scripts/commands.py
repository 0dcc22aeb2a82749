"""What the usual shell commands write. Arguments and results are paths as the script has them."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from patchwarden.audit.formats.scripts.edits import ANY

READERS = frozenset(
    """: [ [[ ar basename bbdebug bberror bbfatal bbnote bbplain bbwarn c++ cat cc chgrp chmod chown
    clang cmp cut die diff dirname echo egrep exit export false fgrep file g++ gcc grep head ld ls
    md5sum mkdir printf readlink realpath return rmdir set sha256sum stat tail test touch tr true
    unset wc which zcat bzcat xzcat zstdcat msg warning""".split()
)
"""Commands that leave the content of the files that they name alone."""

COPIERS = frozenset(("cp", "install", "ln", "mv", "rsync"))

_GIT_WRITES = frozenset(
    "am apply checkout cherry-pick merge pull rebase reset restore revert stash switch".split()
)
_FIND_NAMES = ("-name", "-iname")
_FIND_PATHS = ("-path", "-wholename")


def operands(arguments: Sequence[str], *with_value: str) -> list[str]:
    """Leave out the options, and the values of those in `with_value`."""
    pairs = pairwise(["", *arguments])
    return [each for before, each in pairs if before not in with_value and each[:1] != "-"]


def option_values(arguments: Sequence[str], short: str, long: str) -> list[str]:
    """Find an option's values, in each way that they can be written."""
    apart = [each for before, each in pairwise(arguments) if before in (short, long)]
    starts = (short, f"{long}=")
    joined = [each.removeprefix(s) for each in arguments for s in starts if each.startswith(s)]
    return [*apart, *filter(None, joined)]


def copies(command: str, arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Pair each source of a copy with the files that it may replace."""
    if command == "install" and _has_flag(arguments, "d", "--directory"):
        return []
    sources = operands(arguments, "-t", *(("-m", "-o", "-g") if command == "install" else ()))
    targets = option_values(arguments, "-t", "--target-directory")
    if not targets:
        targets = [sources.pop() if len(sources) > 1 else "."]
    is_deep = command in ("mv", "ln") or _has_flag(arguments, "rRa", "--recursive", "--archive")
    pairs = []
    for source in sources:
        inside = os.path.join(targets[0], os.path.basename(source.rstrip("/")))
        merges = (command == "rsync" and source.endswith("/")) or _has_flag(arguments, "T")
        pairs += [(source, targets[0]), (source, inside)]
        if is_deep:
            pairs.append((source, os.path.join(targets[0] if merges else inside, ANY)))
    return pairs


def removed(command: str, arguments: Sequence[str]) -> list[str]:
    """List the files that a command takes away, which the build may then make anew."""
    if command == "mv":
        return [each for path in operands(arguments)[:-1] for each in (path, f"{path}/{ANY}")]
    if command not in ("rm", "unlink"):
        return []
    is_deep = _has_flag(arguments, "rR", "--recursive")
    paths = operands(arguments)
    return [*paths, *(f"{path}/{ANY}" for path in paths if is_deep)]


def listed(command: str, arguments: Sequence[str]) -> list[str] | None:
    """List the paths that a command prints; None if that is not known."""
    if command == "find":
        return _found(arguments)
    if command in ("grep", "egrep", "fgrep") and _has_flag(arguments, "lL"):
        paths = operands(arguments, "-e")[0 if "-e" in arguments else 1 :]
        return [each for path in paths or ["."] for each in (path, f"{path}/{ANY}")]
    if command in ("ls", "echo", "readlink", "realpath"):
        return operands(arguments) or ["*"]
    if command in ("basename", "dirname"):
        part = os.path.basename if command == "basename" else os.path.dirname
        return [part(each).replace(ANY, "*") for each in operands(arguments)]
    return {"pwd": ["."], "mktemp": ["/tmp/new"]}.get(command)


def _found(arguments: Sequence[str]) -> list[str]:
    arguments = list(takewhile(lambda each: each not in ("-exec", "-execdir"), arguments))
    tops = list(takewhile(lambda each: each[:1] not in "-(!", arguments)) or ["."]
    names = [each for option, each in pairwise(arguments) if option in _FIND_NAMES]
    names += [os.path.basename(each) for o, each in pairwise(arguments) if o in _FIND_PATHS]
    if {"!", "-not", "-prune"} & set(arguments) or not names:
        names = ["*"]
    return [f"{top}/{ANY}/{name}" for top in tops for name in names]


def _has_flag(arguments: Sequence[str], letters: str, *long: str) -> bool:
    short = re.compile(rf"-[A-Za-z0-9]*?[{letters}]")
    return any(short.match(each) or each.partition("=")[0] in long for each in arguments)


def _sed(arguments: Sequence[str]) -> list[str]:
    if not _has_flag(arguments, "i", "--in-place"):
        return []
    scripts = [each for each in arguments if re.fullmatch(r"-[Enrsuz]*[ef]|--expression", each)]
    has_script = scripts or any(each.startswith(("-e", "--expression=")) for each in arguments)
    return operands(arguments, *scripts)[0 if has_script else 1 :]


def _awk(arguments: Sequence[str]) -> list[str]:
    return operands(arguments, "-i", "-v")[1:] if "inplace" in " ".join(arguments) else []


def _tar(arguments: Sequence[str]) -> list[str]:
    mode = [f"-{arguments[0].lstrip('-')}", *arguments[1:]] if arguments else []
    if not _has_flag(mode, "x", "--extract") and "--extract" not in arguments:
        return []
    return [f"{each}/{ANY}" for each in option_values(arguments, "-C", "--directory") or ["."]]


def _unzip(arguments: Sequence[str]) -> list[str]:
    return [f"{each}/{ANY}" for each in option_values(arguments, "-d", "-d") or ["."]]


def _packer(arguments: Sequence[str]) -> list[str]:
    paths = [] if _has_flag(arguments, "ct", "--stdout") else operands(arguments)
    return [*paths, *(re.sub(r"\.(?:gz|bz2|xz|zst)$", "", each) for each in paths)]


def _git(arguments: Sequence[str]) -> list[str]:
    top = (option_values(arguments, "-C", "--work-tree") or ["."])[0]
    words = operands(arguments, "-C", "-c")
    if not words or words[0] not in _GIT_WRITES:
        return []
    has_paths = "--" in arguments and words[0] in ("checkout", "restore")
    paths = arguments[arguments.index("--") + 1 :] if has_paths else ["."]
    return [os.path.join(top, each) for path in paths for each in (path, f"{path}/{ANY}")]


WRITERS: dict[str, Callable[[Sequence[str]], list[str]]] = {
    "awk": _awk,
    "cpio": lambda arguments: [ANY] if _has_flag(arguments, "i", "--extract") else [],
    "dd": lambda arguments: [each[3:] for each in arguments if each.startswith("of=")],
    "gawk": _awk,
    "git": _git,
    "quilt": lambda arguments: [ANY] if {"pop", "push", "delete", "fold"} & {*arguments} else [],
    "rpmuncompress": lambda arguments: [ANY] if "-x" in arguments else [],
    "sed": _sed,
    "tar": _tar,
    "tee": operands,
    "unzip": _unzip,
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd"), _packer),
}
"""Commands that write just the files that their function gives."""
