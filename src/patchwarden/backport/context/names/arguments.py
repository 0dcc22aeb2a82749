"""The options that a fix passes, and the arguments that it leaves to their defaults."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.lookup.constructors import methods_of
from patchwarden.backport.context.lookup.owners import Use, among
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.sides import Found, Meanings, counterparts
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import Declared, signature
from patchwarden.syntax.outline.definitions import CONSTRUCTORS, Definition, Kind
from patchwarden.syntax.outline.expressions import Mention, Words
from patchwarden.syntax.outline.idioms import Reach, Types
from patchwarden.syntax.outline.source_lines import Sought

_READS_EVERY_ARGUMENT = frozenset("arguments func_get_args locals super".split())


def arguments_of(words: Words, call: Mention) -> list[Words]:
    end = expressions.closing(words, call.end) if call.is_call else 0
    return expressions.split(words[call.end + 1 : end])


def options_are_read(site: Site) -> Iterator[Mismatch]:
    """A keyword or key that the fix adds to a call is read here, if it is upstream."""
    for change in site.changes:
        words = change.theirs.key
        if change.theirs is site.theirs.header or not any(_keys(words)):
            continue
        for call in expressions.mentions(words):
            options = [
                (at, key)
                for at, argument in enumerate(arguments_of(words, call))
                for key in _keys(("(", *argument))
                if _is_new(site, key)
            ]
            use = use_of(site, change.theirs, call.path, is_call=True) if options else None
            for theirs, ours in counterparts(*_functions(site, use)) if use else ():
                for at, key in options:
                    if all(_is_ignored(site, theirs, each, at, key) for each in ours):
                        why = (
                            f"the fix passes {key} to {call.path[-1]}, which does not read it here"
                        )
                        spots = theirs.spot, ours[0].spot
                        yield site.mismatch("context_callee_differs", why, change, *spots)


def _keys(words: Words) -> Iterator[str]:
    """The `a` of `(a=1)`, `{a: 1}`, `{a}` and `["a" => 1]`."""
    brackets: list[str] = []
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        if before in expressions.OPENING:
            brackets.append(before)
        elif before in expressions.CLOSING:
            del brackets[-1:]
        is_short = brackets[-1:] == ["{"] and after in (",", "}") and expressions.is_name(word)
        is_key = is_short or after in ("=", ":") or (after == "=>" and expressions.is_text(word))
        if is_key and before in ("(", "{", "[", ",") and _bare(word).isidentifier():
            yield _bare(word)


def _bare(word: str) -> str:
    return word.strip("\"':$")


def _is_new(site: Site, key: str) -> bool:
    parent = site.file.parent
    replaced = {token for edit in site.edits for token in parent.text[edit.a0 : edit.a1]}
    return all(_bare(parent.lexicon.spell(token)) != key for token in replaced)


def _functions(site: Site, use: Use) -> Meanings:
    """For a class, its constructor."""
    found = meanings(site, use)
    is_function = any(each.definition.kind == Kind.FUNCTION for each in found.ours)
    if not is_function and use.name[0].isupper():
        theirs, ours = meanings(site, use._replace(is_call=False))
        found = Meanings(_constructors(site.theirs, theirs), _constructors(site.ours, ours))
    return Meanings(*([e for e in side if e.definition.kind == Kind.FUNCTION] for side in found))


def _constructors(body: Body, classes: list[Found]) -> list[Found]:
    return [found for each in classes for found in methods_of(body, each, CONSTRUCTORS.split())]


def _is_ignored(site: Site, theirs: Found, ours: Found, at: int, key: str) -> bool:
    """Ours drops the parameter that holds it, or never names it where upstream's does."""
    one, other = theirs.definition, ours.definition
    their_holder, our_holder = _holder(one, at, key), _holder(other, at, key)
    if _uses(one, their_holder) and our_holder and not _uses(other, our_holder):
        return not any(_READS_EVERY_ARGUMENT.intersection(each.words) for each in other.body)
    if _names(other, key):
        return False
    if not _hands_on(other, our_holder):
        return _names(one, key)
    sought = Sought(key)
    return site.theirs.side.has(theirs.path, sought) and not site.ours.side.has(ours.path, sought)


def _holder(function: Definition, at: int, key: str) -> str:
    """The parameter that receives an option; empty if it has no name."""
    names = [each.name for each in function.signature.parameters] if function.signature else []
    names = names[names[:1] in (["self"], ["cls"]) :]
    named = [name for name in names if _bare(name) == key]
    rest = [word for before, word in pairwise(function.words) if before == "**"]
    return next(iter(named or rest or names[at:]), "")


def _uses(function: Definition, name: str) -> bool:
    return any(name in each.words for each in function.body)


def _names(function: Definition, key: str) -> bool:
    statements = (function.words, *(each.words for each in function.body))
    return any(_bare(word) == key for words in statements for word in words)


def _hands_on(function: Definition, name: str) -> bool:
    """It uses a parameter whole, so other code may read any of its keys."""
    return any(
        word == name and after not in (".", "?.", "->", "[", "=", "||", "&&")
        for each in function.body
        for word, after in pairwise((*each.words, ""))
    )


def defaults_differ(site: Site, use: Use, count: int) -> tuple[Found, Found] | None:
    """C++ gives defaults in the declaration, and the definition does not repeat them."""
    found = meanings(site, use)
    if site.ours.code.language.idioms.reach != Reach.HEADERS or not any(
        each.name for one in found.ours for each in _parameters(one)[count:]
    ):
        return None
    theirs, ours = (
        _with_defaults(body, use, side, count)
        for body, side in zip((site.theirs, site.ours), found, strict=True)
    )
    for one, others in counterparts(theirs, ours):
        if all(_omitted(one, count) != _omitted(other, count) for other in others):
            return one, others[0]
    return None


def _with_defaults(body: Body, use: Use, known: list[Found], count: int) -> list[Found]:
    """The declarations that let a call do with `count` arguments."""
    if not any(_omitted(each, count) for each in known):
        headers = body.side.search(
            Sought(use.name), body.code.language.idioms.interfaces, body.path
        )
        known = next(filter(None, (among(body, use, [path]) for path in headers)), [])
    return [each for each in known if _omitted(each, count)]


def _omitted(found: Found, count: int) -> list[Words]:
    values = [expressions.plain(each.value) for each in _parameters(found)[count:]]
    return values if all(values) else []


def _parameters(found: Found) -> tuple[Declared, ...]:
    each = found.definition
    is_macro = each.kind == Kind.MACRO
    known = None if is_macro else each.signature or signature(each.words, each.name, Types.BEFORE)
    return known.parameters if known else ()
