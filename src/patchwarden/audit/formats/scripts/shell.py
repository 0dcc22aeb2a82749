"""Follow a shell script through its variables, loops and folders to the files that it may write.

Every branch is taken. A command that is not known is taken to write each file that it names.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile, islice, product, takewhile

from tree_sitter import Node

from patchwarden.audit.formats.audited_folder import is_within
from patchwarden.audit.formats.scripts import commands
from patchwarden.audit.formats.scripts.bash import parse, script_of, text_in
from patchwarden.audit.formats.scripts.edits import (
    ANY,
    ELSEWHERE,
    Edit,
    files_named_in,
    paths_changed_by,
)
from patchwarden.limits.audit import SCRIPT_CHARACTERS, SCRIPT_STEPS, SCRIPT_VALUES
from patchwarden.source.patch.series import text_of

OwnFile = Callable[[str], bytes | None]
"""Gives the package's own file of a name, such as a script or a patch that lies beside a recipe."""

_UNSET = "\1"
_SHELLS = ("sh", "bash", "dash", ".", "source", "eval")
_WRAPPERS = ("command", "env", "exec", "nice", "sudo", "time")
_COMPILER = re.compile(r"\$[{(]?(?:BUILD_|HOST_?)?(?:CC|CXX|CPP|CCLD|LD|AR)\b")
_INTERPRETER = re.compile(rf"(?:native)?python|perl|ruby|node|lua|{_UNSET}")
_BRACES = re.compile(r"\{([^{},]*+(?:,[^{},]*+)++)\}")


class _TooMuch(Exception):
    """The script is past a limit."""


def edits_of_shell(
    text: str, name: str, *, start: str, source: str, own_file: OwnFile
) -> list[Edit]:
    """List what a script may write if it starts in the folder `start`.

    One that is too large to follow may write anything under `source`.
    """
    script = _Script(name, start, source, own_file)
    try:
        script.read(text)
    except (_TooMuch, RecursionError):
        return [Edit(f"{source}/{ANY}", name, "it is too long to follow", text)]
    return list(dict.fromkeys(script.edits))


class _Script:
    def __init__(self, name: str, start: str, source: str, own_file: OwnFile) -> None:
        self.edits: list[Edit] = []
        self._name, self._start, self._source, self._own_file = name, start, source, own_file
        self._folders = [start]
        self._variables: dict[str, list[str]] = {}
        self._functions: dict[str, Node] = {}
        self._piped: list[str] = [ANY]
        self._input: list[str] = []
        self._steps = 0
        self._words: Sequence[str] = ()
        self._statements: list[Node] = []

    def read(self, text: str) -> None:
        self._steps += len(text) // 16
        if len(text) > SCRIPT_CHARACTERS:
            raise _TooMuch
        self._walk(parse(script_of(text)))

    def _walk(self, node: Node) -> list[str]:
        """Gives the paths that the statement prints."""
        if node.type not in ("command", "pipeline", "redirected_statement"):
            return self._follow(node)
        self._statements.append(node)
        printed = self._follow(node)
        self._statements.pop()
        return printed

    def _follow(self, node: Node) -> list[str]:
        self._steps += 1
        if self._steps > SCRIPT_STEPS:
            raise _TooMuch
        match node.type:
            case "command":
                return self._command(node)
            case "variable_assignment":
                self._bind(node, "name", "value")
            case "for_statement":
                self._bind(node, "variable", "value")
                self._each(node.children_by_field_name("body"))
            case "pipeline":
                for part in node.named_children:
                    self._piped = self._walk(part)
                printed, self._piped = self._piped, [ANY]
                return printed
            case "redirected_statement":
                return self._redirected(node)
            case "subshell" | "command_substitution":
                folders = self._folders
                printed, self._folders = self._each(node.named_children), folders
                return printed
            case "function_definition":
                body = self._functions[text_in(node.named_children[0])] = node.named_children[-1]
                folders = self._folders
                self._walk(body)
                self._folders = folders
            case "ERROR" | "heredoc_body":
                self.edits += files_named_in(text_in(node), self._name)
                self._each(node.named_children)
            case _:
                return self._each(node.named_children)
        return []

    def _each(self, nodes: Iterable[Node]) -> list[str]:
        return [path for node in nodes for path in self._walk(node)]

    def _bind(self, node: Node, name: str, value: str) -> None:
        values = [v for each in node.children_by_field_name(value) for v in self._values(each)]
        words = [word for each in values for word in each.split() or [""]]
        for variable in map(text_in, node.children_by_field_name(name)):
            earlier = self._variables.get(variable, []) if node.type != "for_statement" else []
            self._variables[variable] = _bounded([*earlier, *words])

    def _redirected(self, node: Node) -> list[str]:
        self._input = []
        bodies = node.children_by_field_name("body")
        redirects = [each for each in node.named_children if each not in bodies]
        inner = [c for each in redirects for c in each.named_children if c.type == "file_redirect"]
        written = []
        for redirect in (each for each in (*redirects, *inner) if each.type == "file_redirect"):
            targets = redirect.children_by_field_name("destination")[:1]
            paths = [path for each in targets for path in self._values(each)]
            if any(">" in each.type for each in redirect.children):
                written += paths
            else:
                self._input += paths
        printed = self._each(bodies)
        self._write(written, "a redirection")
        self._input = []
        only_prints = bool(bodies) and text_in(bodies[0]).startswith("cat")
        for here in (each for each in redirects if each.type == "heredoc_redirect"):
            self._each(
                c for c in here.named_children if c.type != "heredoc_body" or not only_prints
            )
        return printed

    def _command(self, node: Node) -> list[str]:
        names = [each for n in node.children_by_field_name("name") for each in n.named_children]
        words = [self._values(each) for each in (*names, *node.children_by_field_name("argument"))]
        if not words or _COMPILER.match(text_in(names[0]) if names else ""):
            return []
        # The last word decides where a copy goes, so each of its values is a command of its own.
        first = [value for values in words[:-1] for value in values]
        return [path for last in words[-1] for path in self._run([*first, last])]

    def _run(self, words: Sequence[str]) -> list[str]:
        if not words:
            return []
        command, arguments = os.path.basename(words[0]), words[1:]
        self._steps += len(words)
        self._words = words
        if body := self._functions.pop(command, None):  # it works in the folder of its caller
            self._walk(body)
            self._functions[command] = body
        if command in _WRAPPERS:
            return self._run(list(dropwhile(lambda w: w[:1] == "-" or "=" in w, arguments)))
        if command in ("cd", "pushd", "popd"):
            is_back = command == "popd" or "-" in arguments
            moved = [self._start] if is_back else self._absolute(commands.operands(arguments))
            self._folders = moved or self._folders
        elif command == "read":
            self._variables |= dict.fromkeys(commands.operands(arguments), self._piped)
        elif command == "xargs":
            self._xargs(arguments)
        elif command == "find":
            self._find(arguments)
        elif command == "patch" or (command == "git" and {"am", "apply"} & set(arguments)):
            self._patch(arguments)
        elif command in commands.COPIERS:
            self._copy(command, arguments)
        elif command in commands.WRITERS:
            paths = commands.WRITERS[command](arguments)
            self._write([ANY if each == _UNSET else each for each in paths], command)
        elif command not in (*commands.READERS, "rm", "unlink") and not command.startswith("dh_"):
            self._unknown(command, arguments)
        gone = self._absolute(commands.removed(command, arguments))
        self._write([each for each in gone if is_within(each, self._source)], command)
        printed = commands.listed(command, arguments)
        is_filter = command in ("grep", "sort", "uniq", "head", "tail", "xargs")
        return printed if printed is not None else self._piped if is_filter else [ANY]

    def _xargs(self, arguments: Sequence[str]) -> None:
        places = commands.option_values(arguments[:4], "-I", "--replace")
        values = ("-I", "-n", "-P", "-d", "-L")
        command = next(iter(commands.operands(arguments, *values)), None)
        rest = list(arguments[arguments.index(command) :]) if command else []
        for path in self._piped if rest else ():
            self._run([w.replace(places[0], path) for w in rest] if places else [*rest, path])

    def _find(self, arguments: Sequence[str]) -> None:
        found = commands.listed("find", arguments) or []
        if "-delete" in arguments:
            self._run(["rm", *found])
        for at in (at for at, each in enumerate(arguments) if each in ("-exec", "-execdir")):
            words = list(takewhile(lambda word: word not in (";", "+"), arguments[at + 1 :]))
            for path in found:
                self._run([word.replace("{}", path) for word in words])

    def _patch(self, arguments: Sequence[str]) -> None:
        """A patch file of the package's own says what it changes. Any other may change all."""
        if {"--dry-run", "--check"} & set(arguments):
            return
        named = [*self._input, *commands.option_values(arguments, "-i", "--input"), *arguments]
        patches = filter(None, (self._own_file(os.path.basename(each)) for each in named))
        paths = {path for data in patches for path in paths_changed_by(data, 0)}
        if paths:
            names = [os.path.basename(path) for path in sorted(paths)]
            self._write([f"{ELSEWHERE}/{each}" for each in (*names, *arguments)], "patch")
        else:
            tops = commands.option_values(arguments, "-d", "--directory")
            tops += commands.option_values(arguments, "-C", "--work-tree")
            self._write([f"{top}/{ANY}" for top in tops or ["."]], "patch")

    def _copy(self, command: str, arguments: Sequence[str]) -> None:
        """To install a file of the source or the build under its own name changes nothing."""
        for origin, target in commands.copies(command, arguments):
            name = os.path.basename(origin)
            is_built = all(
                is_within(each, self._source) or is_within(each, self._start)
                for each in self._absolute([origin])
            )
            for path in self._absolute([target]):
                is_same = is_built and os.path.basename(path) == name
                if is_within(path, self._source) or not is_same:
                    self._write([path], command)

    def _unknown(self, command: str, arguments: Sequence[str]) -> None:
        words = commands.operands(arguments)
        is_shell = command in _SHELLS
        if command == "eval" or (is_shell and "-c" in arguments):
            self.read(" ".join(words).replace(ANY, "*").replace(_UNSET, "$1"))
            return
        for name in (command, *map(os.path.basename, words[:1])):
            text = text_of(self._own_file(name) or b"")
            if is_shell or name.endswith(".sh") or re.match(r"#!.*sh\b", text):
                self.read(text)
            elif name == command or _INTERPRETER.match(command):
                self.edits += files_named_in(text, f"{name}, which {self._name} runs,")
        for word in words:
            if re.search(r"[\s(]", word):
                self.edits += files_named_in(word, self._name)
        edits_in_place = command == "perl" and any(re.match(r"-\w*i", w) for w in arguments)
        spelt = (w for w in words if os.path.basename(w).strip(f"*{ANY}{_UNSET}"))
        self._write(words if edits_in_place else spelt, command.strip(_UNSET + ANY) or "a command")

    def _write(self, paths: Iterable[str], command: str) -> None:
        if targets := self._absolute(paths):
            text = "\n".join([*map(text_in, self._statements), *self._words])
            self.edits += (Edit(each, self._name, command[:40], text) for each in targets)

    def _absolute(self, paths: Iterable[str]) -> list[str]:
        """A variable that is set nowhere in sight is some other folder, or any part of a path."""
        known = (re.sub(f"^{_UNSET}", ELSEWHERE, path).replace(_UNSET, ANY) for path in paths)
        joined = (os.path.join(folder, path) for path in known if path for folder in self._folders)
        return _bounded(map(os.path.normpath, joined))

    def _values(self, node: Node) -> list[str]:
        """What a word may stand for."""
        match node.type:
            case "simple_expansion" | "expansion":
                name = text_in(node).strip("${}")
                if name.isidentifier() or name.isdigit() or name in "@*":
                    return self._folders if name == "PWD" else self._variables.get(name, [_UNSET])
                return [_UNSET]
            case "command_substitution":
                return _bounded(self._walk(node)) or [ANY]
            case "string" | "concatenation":
                parts = [self._values(each) for each in node.children if each.type != '"']
                joined = _bounded(map("".join, product(*parts)))
                return joined if node.type == "string" else _with_braces_expanded(joined)
            case "raw_string":
                return [text_in(node)[1:-1]]
        return [text_in(node).replace("\\", "")]


def _with_braces_expanded(words: list[str]) -> list[str]:
    parts = (_BRACES.split(word) for word in words)
    choices = ([p.split(",") if at % 2 else [p] for at, p in enumerate(each)] for each in parts)
    return _bounded("".join(choice) for each in choices for choice in product(*each))


def _bounded(values: Iterable[str]) -> list[str]:
    kept = list(islice(values, SCRIPT_VALUES + 1))
    if len(kept) > SCRIPT_VALUES or sum(map(len, kept)) > SCRIPT_CHARACTERS:
        raise _TooMuch
    return list(dict.fromkeys(kept))
