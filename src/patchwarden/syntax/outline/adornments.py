"""What stands around a declaration and is no part of it: attributes, annotations and tags."""

from typing import Final

from patchwarden.syntax.outline.expressions import Words, closing

_RESTRICTIONS: Final = [["(", word] for word in ("crate", "super", "self", "in")]


def unadorned(words: Words) -> Words:
    """Without the `#[default]` and `@Named("x")` at its start."""
    at = 0
    while words[at : at + 2] == ("#", "[") or (words[at : at + 1] == ("@",) and words[at + 2 :]):
        at += 1 if words[at] == "#" else 2
        while words[at : at + 1] == (".",):
            at += 2
        if words[at : at + 1] == ("(",) or words[at - 1 : at + 1] == ("#", "["):
            at = closing(words, at) + 1
    return words[at:]


def marks_of(words: Words) -> Words:
    """A declaration's attributes and annotations, or the tag that ends a field of Go's."""
    tag = words[-1:] if words and words[-1].startswith("`") and "=" not in words else ()
    return words[: len(words) - len(unadorned(words))] + tag


def unrestricted(words: list[str]) -> Words:
    """With `pub` for `pub(crate)` and the like."""
    kept: list[str] = []
    at = 0
    while at < len(words):
        kept.append(words[at])
        if words[at] == "pub" and words[at + 1 : at + 3] in _RESTRICTIONS:
            at = closing(words, at + 1)
        at += 1
    return tuple(kept)
