"""The commands that a shell script would run, in order, each with its folder and its input.

`shell.py` asks what a script may do in any branch. This asks what it does for certain.
"""

import fnmatch
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from patchwarden.audit.formats.scripts.bash import parse, script_of, text_in
from patchwarden.audit.formats.scripts.commands import operands
from patchwarden.audit.formats.scripts.words import GUESS, fields, is_known, plain, value
from patchwarden.errors import LimitExceeded
from patchwarden.limits.audit import PATH_CHARACTERS, RECIPE_DEPTH, SCRIPT_STEPS

_PRINTS_FILES = frozenset(
    "cat zcat bzcat xzcat zstdcat gzip gunzip bzip2 bunzip2 xz unxz zstd rpmuncompress".split()
)
_FAILS_ONLY_ON_ERROR = frozenset(
    "cd pushd popd patch git mkdir cp mv rm sed default_prepare".split()
)
_CONDITIONAL = "a condition in the script decides it"
_UNKNOWN_INPUT = ("${input}",)


class Command(NamedTuple):
    """`doubt` is why it may not run, or not like this. `span` is its bytes in the script."""

    words: tuple[str, ...]
    folder: str
    input: tuple[str, ...]
    doubt: str | None
    span: tuple[int, int]

    @property
    def name(self) -> str:
        return os.path.basename(self.words[0])


class Trace:
    """Follows one script. `files` are the paths that a pattern can match.

    `doubts` has a reason for each line, counted from 0, that only some builds have.
    """

    def __init__(
        self,
        text: str,
        variables: Mapping[str, str],
        folder: str,
        files: Sequence[str] = (),
        doubts: Mapping[int, str] | None = None,
    ) -> None:
        self.script = script_of(text)
        self.given, self.start = dict(variables), folder
        self.variables = {**variables, "PWD": folder}
        self.functions: dict[str, Node] = {}
        self.commands: list[Command] = []
        self.files, self._line_doubts = files, doubts or {}
        self._pushed: list[str] = []
        self._doubt: str | None = None
        self._leaving: dict[str, str | None] = {}
        """`exit`, `return`, `break` or `continue` under way, and why it may not have been met."""
        self._steps = self._depth = 0

    @cached_property
    def root(self) -> Node:
        return parse(self.script)

    @property
    def is_broken(self) -> bool:
        return self.root.has_error

    def run(self) -> None:
        self._walk(self.root)

    def call(self, name: str, arguments: Sequence[str] = ()) -> None:
        """Follow a function that the script has defined."""
        self._depth += 1
        if self._depth > RECIPE_DEPTH:
            raise LimitExceeded(f"its functions call each other over {RECIPE_DEPTH} deep")
        given = {str(at): "" for at in range(1, 10)} | {"@": " ".join(arguments)}
        given |= {str(at): each for at, each in enumerate(arguments, 1)}
        outer = {key: self.variables.get(key, "") for key in given}
        self.variables |= given
        self._walk(self.functions[name])
        self.variables |= outer
        self._leaving.pop("return", None)
        self._depth -= 1

    def _walk(self, node: Node, given: tuple[str, ...] = ()) -> None:
        """`given` is the files on the standard input of the statement's last command."""
        self._spend(1)
        if None in self._leaving.values():
            return
        children = node.named_children
        match node.type:
            case "command":
                self._command(node, given)
            case "variable_assignment":
                self._assign(node)
            case "unset_command":
                for each in children:
                    self._set(text_in(each), "", self._doubt_at(node))
            case "function_definition":
                self.functions[text_in(children[0])] = children[-1]
            case "redirected_statement":
                self._redirected(node)
            case "pipeline":
                self._pipeline(children, given)
            case "list":
                self._list(node, given)
            case "for_statement":
                self._for(node)
            case "case_statement":
                self._case(node)
            case "subshell":
                variables, pushed = dict(self.variables), list(self._pushed)
                self._each(children)
                self.variables, self._pushed = variables, pushed
                self._leaving.clear()
            case "if_statement" | "while_statement" | "c_style_for_statement" | "ERROR":
                with self._perhaps(_CONDITIONAL):
                    self._each(children)
                if node.type != "if_statement":
                    self._leave_loop("break", "continue")
            case "comment" | "test_command" | "command_substitution":
                pass
            case _:
                self._each(children)

    def _each(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self._walk(node)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > SCRIPT_STEPS:
            raise LimitExceeded(f"its script is past the limit of {SCRIPT_STEPS:,} steps")

    @contextmanager
    def _perhaps(self, why: str | None) -> Iterator[None]:
        outer, self._doubt = self._doubt, self._doubt or why
        yield
        self._doubt = outer

    def _doubt_at(self, node: Node) -> str | None:
        rows = range(node.start_point[0], node.end_point[0] + 1)
        reasons = (self._doubt, *self._leaving.values(), *map(self._line_doubts.get, rows))
        return next(filter(None, reasons), None)

    def _words(self, nodes: Iterable[Node]) -> list[str]:
        words = [each for node in nodes for each in fields(text_in(node), self.variables)]
        self._spend(len(words))
        return [each for word in words for each in self._matches(word)]

    def _matches(self, word: str) -> list[str]:
        if len(word) > PATH_CHARACTERS or not {"*", "?", "["} & set(word):
            return [word]
        self._spend(len(self.files) // 100)
        pattern = self._path(word)
        near = (each for each in self.files if each.count("/") == pattern.count("/"))
        return sorted(fnmatch.filter(near, pattern)) or [word]

    def _path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.variables["PWD"], word))

    def _assign(self, node: Node) -> None:
        name, operator, *rest = map(text_in, node.children)
        new = value("".join(rest), self.variables)
        self._spend(len(new) // 256)
        if operator == "+=":
            new = self.variables.get(name, "") + new
        self._set(name, new, self._doubt_at(node))

    def _set(self, name: str, new: str, doubt: str | None) -> None:
        """Under a condition, only the words that it has both ways are certain."""
        if doubt:
            old = self.variables.get(name, "").split()
            both = set(old) & set(new.split())
            words = dict.fromkeys([*old, *new.split()])
            new = " ".join(each if each in both else plain(each) + GUESS for each in words)
        self.variables[name] = new

    def _redirected(self, node: Node) -> None:
        given: tuple[str, ...] = ()
        bodies = node.children_by_field_name("body")
        for redirect in (each for each in node.named_children if each not in bodies):
            targets = redirect.children_by_field_name("destination")
            if redirect.type != "file_redirect" or len(targets) > 1:
                given = _UNKNOWN_INPUT
            elif redirect.children[0].type == "<":
                given = given or tuple(map(self._path, self._words(targets)))
        for body in bodies:
            self._walk(body, given)

    def _pipeline(self, parts: Sequence[Node], given: tuple[str, ...]) -> None:
        piped: tuple[str, ...] = ()
        for part in parts:
            count = len(self.commands)
            self._walk(part, (given if part == parts[-1] else ()) or piped)
            piped = _UNKNOWN_INPUT
            if len(self.commands) == count + 1 and self.commands[-1].name in _PRINTS_FILES:
                last = self.commands[-1]
                piped = tuple(map(self._path, operands(last.words[1:]))) or last.input

    def _list(self, node: Node, given: tuple[str, ...]) -> None:
        first, second = node.named_children[0], node.named_children[-1]
        count = len(self.commands)
        self._walk(first)
        names = {each.name for each in self.commands[count:]}
        is_plain = first.type != "negated_command" and "[" not in text_in(first)
        succeeds = is_plain and names and names <= _FAILS_ONLY_ON_ERROR
        is_and = any(each.type == "&&" for each in node.children)
        with self._perhaps(None if succeeds and is_and else _CONDITIONAL):
            self._walk(second, given)

    def _for(self, node: Node) -> None:
        name = text_in(node.named_children[0])
        values = node.children_by_field_name("value")
        for word in self._words(values) if values else ["${@}"]:
            self.variables[name] = word
            doubt = self._doubt_at(values[-1]) if values else None
            with self._perhaps(doubt or (None if is_known(word) else _CONDITIONAL)):
                self._each(node.children_by_field_name("body"))
            self._leave_loop("continue")
        self._leave_loop("break")

    def _leave_loop(self, *words: str) -> None:
        for word in words:
            self._leaving.pop(word, None)

    def _case(self, node: Node) -> None:
        subject = value(text_in(node.named_children[0]), self.variables)
        is_sure = is_known(subject) and GUESS not in subject
        for item in (each for each in node.named_children if each.type == "case_item"):
            nodes = item.children_by_field_name("value")
            patterns = [value(text_in(each), self.variables) for each in nodes]
            is_sure = is_sure and all(map(is_known, patterns))
            fits = any(fnmatch.fnmatchcase(plain(subject), each) for each in patterns)
            if fits or not is_known("".join([subject, *patterns])):
                with self._perhaps(None if is_sure else _CONDITIONAL):
                    self._each(each for each in item.named_children if each not in nodes)
                if is_sure:
                    return

    def _command(self, node: Node, given: tuple[str, ...]) -> None:
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        if not (words := self._words(nodes)):
            return
        doubt, folder = self._doubt_at(node), self.variables["PWD"]
        name, arguments = plain(words[0]), words[1:]
        if name in self.functions:
            with self._perhaps(doubt):
                self.call(name, arguments)
            return
        if name in ("cd", "pushd", "popd"):
            self._move(name, operands(arguments), "-" in arguments, doubt)
        elif name in ("break", "continue") or (
            name in ("exit", "return") and arguments in ([], ["0"])  # any other fails the build
        ):
            is_after_failure = not arguments and name in ("exit", "return") and _follows_or(node)
            if not is_after_failure:
                self._leaving[name] = doubt and f"an earlier `{name}` may skip it"
        elif name == "shift":
            rest = self.variables.get("@", "${@}").split()[1:]
            self.variables |= {str(at): "".join(rest[at - 1 : at]) for at in range(1, 10)}
            self.variables["@"] = " ".join(rest)
        elif name == "read":
            self.variables |= {each: f"${{{each}}}" for each in operands(arguments)}
        if GUESS in "".join([*words, *given, folder]):
            doubt = doubt or _CONDITIONAL
        span = (node.start_byte, node.end_byte)
        self.commands.append(
            Command(tuple(map(plain, words)), plain(folder), tuple(map(plain, given)), doubt, span)
        )

    def _move(self, name: str, places: list[str], is_back: bool, doubt: str | None) -> None:
        here = self.variables["PWD"]
        if name == "popd":
            there = self._pushed.pop() if self._pushed else here
        elif is_back or not places:
            there = self.variables.get("OLDPWD", here)
        else:
            is_guess = doubt or GUESS in places[0] or (GUESS in here and places[0][:1] != "/")
            there = os.path.normpath(plain(os.path.join(here, places[0])))
            there = GUESS.join(["/", there[1:]]) if is_guess else there
        if len(there) > PATH_CHARACTERS:
            raise LimitExceeded(f"its script enters a path of over {PATH_CHARACTERS:,} characters")
        if name == "pushd":
            self._pushed.append(here)
        self.variables |= {"PWD": there, "OLDPWD": here}


def _follows_or(node: Node) -> bool:
    return bool(node.prev_sibling and node.prev_sibling.type == "||")
