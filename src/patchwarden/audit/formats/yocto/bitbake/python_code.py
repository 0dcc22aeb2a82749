"""What the Python that runs while a recipe is parsed may do to its patches. It is never run."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.statements import Function

_CHANGE = re.compile(
    r"\.(?P<verb>set|del|rename|append|prepend)Var\(\s*+"
    r"(?:f?(?P<quote>['\"])(?P<name>[^'\"%{]*+)(?P<whole>(?P=quote)\s*+[,)])?)?"
)
_TASK_CHANGE = re.compile(
    r"(?:deltask|setVarFlags?|(?:set|del)Var)\(\s*+"
    r"(?:['\"](\w++)['\"](?!\s*+,\s*+['\"](?:depends|vardeps\w*+|\w++funcs)['\"])|\w)"
)
_NAMES_PATCH_TASK = re.compile(r"['\"](?:do_)?patch['\"]")
_READ = re.compile(r"getVar\(\s*+['\"][^'\"]*+['\"]")
_CALL = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*+)\(")
_HANDS_ON_DATA = re.compile(r"(?<![\w.])(\w++(?:\.\w++)++)\((?:[^()]*,)?\s*+(?:d|e\.data)\s*+[,)]")
_KNOWN_LIBRARIES = ("bb.", "oe.", "os.", "d.", "e.")


class PythonEffects(NamedTuple):
    """`adding` is the code that may add to the patches; `may_drop` says why any may be lost."""

    adding: list[str]
    may_drop: str | None


def effects_of_python(recipe: Recipe, lists: Collection[str]) -> PythonEffects:
    """Look for changes to `lists`, the variables that SRC_URI is made of."""
    adding, may_drop = [], None
    core = set(recipe.core_functions)
    for function in _run_at_parse(recipe):
        body, is_core = function.body, function in core
        changes = list(_changes(body, lists, is_core=is_core))
        if changes:
            adding.append(body)
        if any(changes):
            may_drop = "Python in the recipe or one of its classes changes SRC_URI"
        calls = () if is_core else _HANDS_ON_DATA.findall(body)
        for call in (each for each in calls if not each.startswith(_KNOWN_LIBRARIES)):
            may_drop = f"Python in the recipe hands its variables to {call[:80]}, which is not read"
    return PythonEffects(adding, may_drop)


def makes_only_remote_urls(expression: str, recipe: Recipe) -> bool:
    """Say whether `${@...}` calls a function that spells out a download and no local file."""
    called = _CALL.findall(expression)[:1]
    functions = (*recipe.functions, *recipe.core_functions)
    code = expression + "".join(each.body for each in functions if each.name in called)
    return "://" in code and not re.search(r"file://|\.(?:patch|diff)\b", code)


def changes_patch_task(recipe: Recipe) -> bool:
    """Say whether Python may delete, switch off or replace `do_patch`."""
    for function in _run_at_parse(recipe):
        tasks = _TASK_CHANGE.findall(function.body)
        if {"do_patch", "patch"} & set(tasks):
            return True
        if "" in tasks and _NAMES_PATCH_TASK.search(function.body):
            return True
    return False


def _changes(body: str, lists: Collection[str], *, is_core: bool) -> Iterator[bool]:
    """For each change to one of the lists, whether it can take something out."""
    for change in _CHANGE.finditer(body):
        name = change["name"]
        if name:
            base = re.split(r":|_(?=append|prepend|remove)", name)[0]
            is_start = not change["whole"] and any(each.startswith(name) for each in lists)
            concerns = base in lists or is_start
        else:
            spelt = _READ.sub("", body)
            concerns = not is_core and any(re.search(rf"['\"]{re.escape(x)}", spelt) for x in lists)
        if concerns:
            adds = change["verb"] in ("append", "prepend") or re.search(
                "append|prepend", name or ""
            )
            yield not adds or "remove" in (name or "")


def _run_at_parse(recipe: Recipe) -> list[Function]:
    """Anonymous functions and event handlers, and the functions that those call."""
    python = [each for each in (*recipe.functions, *recipe.core_functions) if each.is_python]
    running = [each for each in python if not each.name or each.name in recipe.handlers]
    others = {each.name: each for each in python if each.name and each.name not in recipe.handlers}
    for function in running:
        running += [others.pop(name) for name in sorted(_called(function.body) & others.keys())]
    return running


@lru_cache(maxsize=1024)
def _called(body: str) -> frozenset[str]:
    """Cached, since many recipes inherit one class."""
    return frozenset({*_CALL.findall(body), *re.findall(r"exec_func\(.(\w++)", body)})
