"""The file that an import of Python, JavaScript or Rust names."""

from collections.abc import Iterable
from posixpath import basename, dirname, join, normpath, splitext

from patchwarden.backport.surroundings import Files
from patchwarden.syntax.outline.expressions import Path

Place = tuple[str, Path]
"""A file, and the names that are still to be looked up in it."""

_OWN_FOLDER = ("mod.rs", "lib.rs", "main.rs")
_LONGEST_PATH = 12


def imported(files: Files, user: str, module: str, names: Path, family: Path) -> Place | None:
    """Where some names of a module are, as the file `user` spells it. None if it is no file's."""
    if family[0] == ".py":
        return _python_module(files, user, module, names)
    if not module.startswith("."):
        return None
    whole = normpath(join(dirname(user), module))
    stem = splitext(whole)[0] if whole.endswith(family) else whole
    endings = sorted(family, key=lambda ending: not user.endswith(ending))
    paths = [each + ending for each in (stem, normpath(f"{whole}/index")) for ending in endings]
    path = _first(files, [whole, *paths] if stem != whole else paths)
    return (path, names) if path else None


def _python_module(files: Files, user: str, module: str, names: Path) -> Place | None:
    parts, folders = (*filter(None, module.split(".")), *names), _folders_above(user)
    if dots := len(module) - len(module.lstrip(".")):
        roots = folders[dots - 1 : dots]
    else:
        roots = [each for each in folders if not files.id_of(join(each, "__init__.py"))]
    least = len(parts) - len(names)
    for root in roots:
        for count in range(min(max(len(parts) - 1, least), _LONGEST_PATH), least - 1, -1):
            stem = join(root, *parts[:count])
            paths = [join(stem, "__init__.py"), f"{stem}.py"]
            if path := _first(files, paths if count else paths[:1]):
                return path, parts[count:]
    return None


def rust_module(files: Files, user: str, name: str) -> str | None:
    """The file of a module's child, of its `super` or of its `crate`."""
    folder = dirname(user) if basename(user) in _OWN_FOLDER else splitext(user)[0]
    if name == "self":
        return user
    if name == "crate":
        roots = (join(each, root) for each in _folders_above(user) for root in _OWN_FOLDER[1:])
        return _first(files, roots)
    if name == "super":
        above = dirname(folder)
        return _first(files, [f"{above}.rs", *(join(above, each) for each in _OWN_FOLDER)])
    return _first(files, [join(folder, f"{name}.rs"), join(folder, name, "mod.rs")])


def _folders_above(path: str) -> list[str]:
    """Nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in reversed(range(len(parts)))]


def _first(files: Files, paths: Iterable[str]) -> str | None:
    return next(filter(files.id_of, paths), None)
