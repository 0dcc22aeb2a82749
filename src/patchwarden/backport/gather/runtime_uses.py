"""Finds runtime code that imports or names a file which looks like a test or a document."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, splitext

from patchwarden.backport import path_classes
from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.tree_search import RUNTIME, files_named, texts_naming
from patchwarden.backport.manifest import FileCase, Manifest, Sources
from patchwarden.backport.records import PathClass
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import LANGUAGES, language_of
from patchwarden.syntax.tokens.diff import diff
from patchwarden.syntax.tokens.lexicon import spelt

_COMMENT = re.compile(
    r"\s*(?:/\*|\*[\s/]|//(?!go:embed)|#(?!\s*(?:include|define|embed)\b|!?\[)|>>>)"
)
_IMPORT = re.compile(
    r"^\s*(?:pub\S* )?(?:import|from|use|mod|using)\s"
    r"|\b(?:require|include|import)(?:_\w+)? ?[(\"'<]"
    r"""|^\s*(?:[\w.]+ )?"[^" ]+"\s*$|\bfrom ["']"""
)
_FOR_TESTS = re.compile(r"cfg\((?:all\()?(?:doc)?test|\bdoc *= *include_str")
_C_FUNCTION = re.compile(r"(?m)^(?!static\b)(?:\w[\w *]*[ *])?([A-Z]*+[a-z]\w*) ?\([^;{}]*\)\s*\{")
_BESIDE_THE_PRODUCT = re.compile(r"(?:^|/)(?:(?:example|sample)s?/|(?:docs?|source)/conf\.py$)")
_QUOTE = "\"'`"
_LONGEST_LINE = 400


def is_in_doubt(manifest: Manifest, case: FileCase, sources: Sources) -> bool:
    """Whether the verdict could depend on who uses the file, so that a search is worth its time."""
    path = case.path
    if {path, case.upstream_path} & manifest.explicit_classes.keys():
        return False
    if case.path_class == PathClass.DOCS:
        is_data = path.endswith((".json", ".yaml", ".yml", ".toml", ".txt", ".html"))
        is_history = path_classes.is_changelog(path) and not is_data
        return path_classes.is_prose(path) and not is_history and not _is_copied(case, sources)
    if case.path_class != PathClass.TEST or path.endswith("_test.go"):
        return False  # Go builds those into tests alone
    if not path_classes.in_test_folder(path):
        return True
    if case.baseline == case.candidate and case.upstream_path in manifest.required_tests:
        return bool(manifest.equivalent_tests)  # otherwise it needs review in either class
    return not path_classes.is_build_file(path) and not _is_copied(case, sources)


def user_of(tree: Tree, case: FileCase, sources: Sources) -> str:
    """The path and line of runtime code that imports or names the file; empty if there is none."""
    path = spelt(case.path)
    is_module = case.path_class == PathClass.TEST and path_classes.is_code(path)
    text = sources.get(entry.id, b"") if (entry := case.candidate or case.baseline) else b""
    uses = dict(_as_module(path, text) if is_module else _as_data(path))
    for user, data, words in texts_naming(tree, uses, _runtime_files(tree, case.path, is_module)):
        for word in words:
            for number, line, previous in _lines_with(word, data.decode("latin-1")):
                is_live = not _COMMENT.match(line) and not _FOR_TESTS.search(previous + line)
                if is_live and _is_use(uses[word], user, data, line, case.path):
                    return f"{user}:{number}"
    return ""


def _is_copied(case: FileCase, sources: Sources) -> bool:
    """The candidate changes upstream's lines, between the same neighbours."""
    if case.candidate == case.fixed and case.upstream_path:
        return True
    texts = texts_of(sources, case.parent, case.fixed, case.baseline, case.candidate)
    return texts is not None and _changes(*texts[:2]) == _changes(*texts[2:])


def _changes(old: bytes, new: bytes) -> list[tuple[list[bytes], list[bytes]]]:
    olds, news = old.split(b"\n"), new.split(b"\n")
    return [
        (olds[max(a0 - 1, 0) : a1 + 1], news[max(b0 - 1, 0) : b1 + 1])
        for a0, a1, b0, b1 in diff(olds, news)
    ]


def _runtime_files(tree: Tree, path: str, is_module: bool) -> list[tuple[str, Entry]]:
    """Those that could use the file. Examples do not count, nor Sphinx's `conf.py`."""
    language, endings = language_of(path), path_classes.CODE_SUFFIXES
    if is_module and not language.has_commands:  # any program can start a script
        kin = (each for each in LANGUAGES if each.is_import is language.is_import)
        endings = tuple(suffix for each in kin for suffix in each.suffixes) or (splitext(path)[1],)
    files = files_named(tree, endings, RUNTIME)
    return _commands(tree) + [file for file in files if not _BESIDE_THE_PRODUCT.search(file[0])]


def _commands(tree: Tree) -> list[tuple[str, Entry]]:
    """Scripts with no suffix, in the folders where projects keep them."""
    folders = ((name, tree.entry(name)) for name in ("bin", "sbin", "libexec"))
    return [
        (f"{name}/{command}", entry)
        for name, folder in folders
        if folder and folder.mode == FOLDER
        for command, entry in tree.store.entries(folder.id).items()
        if "." not in command and not path_classes.has_test_name(command)
    ]


def _as_data(path: str) -> Iterator[tuple[str, str]]:
    """A word to look for, and the pattern of its use: the file's path, or one made at run time."""
    name, folder = basename(path), basename(dirname(path))
    is_vague = path_classes.in_test_folder(path) or ("." not in name and name.islower())
    yield name, _tails(path, least=2 if is_vague and folder else 1) + r"(?![\w./-])"
    if folder and folder != name and not path_classes.in_test_folder(path):
        suffix = re.escape(splitext(name)[1])
        hole = rf"(?:\*+|%s|\$?\{{[\w.]*\}}|\$\w+|[{_QUOTE}] *[+.] *[\w$]+ *[+.] *[{_QUOTE}])"
        place = _tails(dirname(path), 1)
        whole = rf"(?<= ){place}(?:/\*)?(?= |$)"  # as `//go:embed` names a folder
        yield folder, rf"{place}/(?:{hole}{suffix}|\*(?=[{_QUOTE}]))(?![\w./-])|{whole}"


def _tails(path: str, least: int) -> str:
    """The path's last parts, with no folder before them but `..` or one in a variable."""
    parts = [re.escape(part) for part in path.split("/")]
    between = rf"(?:[/\\]+|[{_QUOTE}] *[,/] *[{_QUOTE}])"
    tails = (between.join(parts[-count:]) for count in range(len(parts), least - 1, -1))
    start = r"(?:(?<![\w./-])(?:%s|\$\w+|\.\.?)?(?:/\.\.)*/?|/(?:usr|etc|opt|srv|var)/[\w./-]*?)"
    return rf"{start}(?<![\w-])(?:{'|'.join(tails)})"


def _as_module(path: str, text: bytes) -> Iterator[tuple[str, str]]:
    """As `_as_data`. In a test folder the import must go through that folder."""
    *folders, name = path.split("/")
    stem, language = splitext(name)[0], language_of(path)
    marked = [at for at, each in enumerate(folders) if path_classes.is_test_folder(each)]
    if not path_classes.in_test_folder(path):
        yield stem, rf"(?<![\w-]){re.escape(stem)}(?![\w-])"
        functions = _C_FUNCTION.findall(text.decode("latin-1")) if language.names.headers else []
        for function in sorted(set(functions) - {"main"}):
            yield function, rf"(?<=[\s(!=&,{{]){function}\b"
    if marked:
        folder, below = folders[marked[0]], [*folders[marked[0] + 1 :], stem]
        between = r"(?:[./\\]+|::)"
        onward = "".join(rf"(?:{between}{re.escape(part)}" for part in below) + ")?" * len(below)
        if path.endswith(".rb"):  # no folder can be required, so `rack/test` is another's file
            onward = onward.replace(")?", ")")
        end = r"(?:\.(?:[cm]?[jt]s|[ch]\w?\w?|sh|rb|php|p[lm]|\*))?(?![\w./-])"
        start = r"(?<![\w-])(?<!\w:)(?!(?<=[\"'])\w+[\"'])"  # not `node:test` or Go's "testing"
        yield folder, f"{start}{re.escape(folder)}{onward}{end}"


def _is_use(pattern: str, user: str, data: bytes, line: str, path: str) -> bool:
    """An import, a literal that is a path and no sentence, or a name where code needs no import."""
    is_code = path_classes.is_code(path)
    crate = user[: user.rfind("src/") + 4] if "src/" in user else ""
    if (
        user.endswith(".rs")
        and '"' not in line
        and (not path.startswith(crate) or ("mod " in line and "{" in line))
    ):
        return False  # a module is a file of the same crate
    for match in re.finditer(pattern, line.rstrip()):
        before, after = line[: match.start()], line[match.end() :]
        if language_of(user, data).has_commands:
            is_path = splitext(path)[1] in match[0] + after[:5] and (is_code or "/" in line)
            return is_path and not re.match(r"\s*(?:echo|printf)\b", line)
        if "//go:embed " in before or (is_code and _IMPORT.search(line)):
            return True
        is_plain = match[0].lower() in path_classes.TEST_FOLDERS
        opening = re.search(rf"[{_QUOTE}][^\s{_QUOTE}]*$", before)
        if opening and "://" not in opening[0] and re.match(rf"[\w.:]*[{_QUOTE}]", after):
            if not is_plain:
                return True
        elif is_code and not is_plain and not re.search('"|//|#', before):
            return True
    return False


def _lines_with(word: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Each line that has the word, cut to a bounded length; its number, and the line before it."""
    lines = text.split("\n")
    for index in [index for index, line in enumerate(lines) if word in line]:
        at, previous = lines[index].find(word), lines[index - 1][:_LONGEST_LINE] if index else ""
        yield index + 1, lines[index][max(at - _LONGEST_LINE, 0) : at + _LONGEST_LINE], previous
