"""Which lines of a CI file say what is run, and with what rights. Those may not be left out."""

import re
from dataclasses import dataclass, field
from posixpath import splitext

from patchwarden.backport.path_classes import (
    is_build_file,
    is_ci_setting,
    is_code,
    is_housekeeping,
    is_prose,
)
from patchwarden.syntax.tokens.diff import diff

_SCRIPT_KEY = (
    r"(?:\w+_)?(?:run|scripts?|commands?|install|cmd|bash|sh|pwsh|powershell|ps|shell|entrypoint)"
    r"|(?:before|after|on)_\w+|inlineScript"
)
_RIGHTS_KEY = r"permissions|pull_request_target|workflow_run|secrets|persist-credentials"
_SCRIPT = re.compile(rf"""(?:^|[{{,])[\s-]*["']?(?:{_SCRIPT_KEY})["']?\s*:(?:\s|$)""")
_RIGHTS = re.compile(rf"\b(?:{_RIGHTS_KEY})\b|\bgithub\.(?:event\.|head_ref)")
_ANCHOR = re.compile(r"(?:^|\s)&([\w.-]+)")
_ALIAS = re.compile(r"(?:^|[\s\[,])\*([\w.-]+)")
_ITEM = re.compile(r"( *)-(?: +|$)")
_TITLE = re.compile(r"[\s-]*(?:name|displayName):")
_DATA_SUFFIXES = (".txt", ".json", ".toml", ".conf", ".cfg", ".ini", ".words", ".dic", ".supp")


@dataclass
class _Node:
    """A line of YAML, or the dash of a list's item, and what is indented under it."""

    line: int
    text: str
    column: float
    children: list["_Node"] = field(default_factory=list)


def changes_script(path: str, texts: list[bytes]) -> bool:
    """Whether a file is one of CI's, and its first two versions differ in a line that counts."""
    if not is_ci_setting(path) or is_prose(path) or is_housekeeping(path):
        return False
    old, new = (script_lines(path, text) for text in texts[:2])
    return any(
        old.intersection(range(a0 + 1, a1 + 1)) or new.intersection(range(b0 + 1, b1 + 1))
        for a0, a1, b0, b1 in diff(texts[0].split(b"\n"), texts[1].split(b"\n"))
    )


def script_lines(path: str, data: bytes) -> set[int]:
    """The lines, from 1, of scripts, of steps that run one, and of a job's rights."""
    lines = data.decode("latin-1").removeprefix("\xef\xbb\xbf").split("\n")
    said = {n: line for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#")}
    suffix = splitext(path)[1].lower()
    if suffix not in (".yml", ".yaml"):
        is_program = is_code(path) or is_build_file(path) or data.startswith(b"#!")
        is_data = suffix in _DATA_SUFFIXES or path.endswith("CODEOWNERS")
        return set(said) if is_program or not is_data else set()
    nodes = _nodes(said)
    found = {
        number
        for node in nodes
        if _SCRIPT.search(node.text) or _RIGHTS.search(node.text)
        for number in _lines_under(node)
    }
    for step in (node for node in nodes if not node.text):
        if any(_SCRIPT.search(child.text) for child in step.children):
            parts = (child for child in step.children if not _TITLE.match(child.text))
            found.update(number for part in parts for number in _lines_under(part))
    aliases = {name for number in found for name in _ALIAS.findall(said[number])}
    anchored = (node for node in nodes if aliases.intersection(_ANCHOR.findall(node.text)))
    return found.union(*map(_lines_under, anchored))


def _nodes(lines: dict[int, str]) -> list[_Node]:
    nodes: list[_Node] = []
    around: list[_Node] = []
    for number, line in lines.items():
        column = len(line) - len(line.lstrip())
        new = [_Node(number, line.strip(), column)]
        if item := _ITEM.match(line.rstrip()):  # a dash may stand in its key's own column
            new = [_Node(number, "", column + 0.5), _Node(number, line.strip(), item.end())]
        for node in new[: 1 if line.strip() == "-" else 2]:
            while around and around[-1].column >= node.column:
                around.pop()
            if around:
                around[-1].children.append(node)
            around.append(node)
            nodes.append(node)
    return nodes


def _lines_under(node: _Node) -> set[int]:
    lines, pending = set(), [node]
    while pending:
        lines.add((each := pending.pop()).line)
        pending += each.children
    return lines
