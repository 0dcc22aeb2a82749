"""Classes a path by its folder, name and suffix, on whole words."""

import re
from functools import lru_cache
from posixpath import splitext

from patchwarden.backport.records import PathClass
from patchwarden.syntax.languages import LANGUAGES, language_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TEST_FOLDERS = _words(
    "test tests testing testsuite testsuites testdata testcases unittest unittests ptest regress "
    "regression __tests__ fuzz fuzzing"
)
_TEST_DATA_FOLDERS = _words("fixtures expected result results golden")
_CI_SETTINGS = _words(
    ".github .gitlab .gitlab-ci .gitlab-ci.yml .circleci .travis.yml .cirrus.yml .forgejo .gitea "
    ".appveyor.yml appveyor.yml .azure-pipelines.yml azure-pipelines.yml .drone.yml .buildkite "
    ".woodpecker .woodpecker.yml bitbucket-pipelines.yml"
)
_HOUSEKEEPING = re.compile(
    r"\.(gitignore|hgignore|cvsignore|editorconfig|mailmap|git-blame-ignore-revs|clang-format"
    r"|clang-tidy|flake8|pylintrc|rubocop(_todo)?\.yml|(prettier|eslint)ignore|codespell[\w.-]*)"
    r"|\.?(codecov|golangci|markdownlint|yamllint|cspell|_?typos|rustfmt)\.(ya?ml|json|toml)"
    r"|\.?(spell(ing|check)|codespell)[-_]?(word_?list|words|ignore\w*)(\.txt)?|.*\.pws"
)
"""Settings of editors, linters and spelling checkers. Nothing is built or shipped by them."""
_TEST_WORDS = _words("test tests unittest unittests testsuite")
_DOC_FOLDERS = _words("doc docs documentation man manpages changes changelog changelogs news")
_PROSE_NAMES = _words(
    "readme changelog changes news authors thanks copying license licence todo history "
    "contributors credits release-notes release_notes releasenotes"
)
_CHANGELOG = re.compile(r"(?i:change[-_]?log|changes|release[-_]?notes)([-_.]v?\d[\w.-]*)?|NEWS")
_CHANGELOG_FOLDERS = _words("changelog.d changelogs news.d newsfragments releasenotes")
_CHANGELOG_SUFFIXES = _words(
    ".xml .html .htm .sgml .yaml .yml .json .toml .org .rdoc .textile .wiki .mdx .rtf .tex .text "
    ".old .in .txt"
)
_SERVED_FOLDERS = _words("templates template tmpl views layouts partials web-inf meta-inf")
_ACCESS_RULES = re.compile(
    r"robots\.txt|(ht(access|passwd|group)|_headers|_redirects|(allow|deny|block|white|black)list)"
    r"(\.txt)?|access|acl|permissions|.*\.(allow|deny)"
)
_PROSE_SUFFIXES = _words(
    ".md .markdown .rst .adoc .asciidoc .texi .texinfo .pod .man .1 .2 .3 .4 .5 .6 .7 .8 .9"
)
_FOLDER_PROSE_SUFFIXES = _words(
    ".txt .text .d .html .sgml .xml .tex .bugfix .feature .misc .doc .security .breaking .removal"
) | {""}
_SETTINGS_SUFFIXES = _words(".yaml .yml .json .toml .ini .cfg .conf .pth .bat .cmd .ps1")
_BUILD_NAMES = _words(
    "makefile gnumakefile cmakelists.txt meson.build meson_options.txt meson.options configure "
    "kconfig kbuild setup.py setup.cfg pyproject.toml package.json package-lock.json cargo.toml "
    "cargo.lock build.rs go.mod go.sum pom.xml dockerfile manifest.in tox.ini noxfile.py "
    "requirements.txt rakefile gemfile gemfile.lock extconf.rb composer.json composer.lock"
)
_BUILD_SUFFIXES = _words(
    ".am .ac .m4 .mk .mak .cmake .gradle .bazel .bzl .gyp .gn .vcxproj .sln .gemspec"
)
_OTHER_CODE_SUFFIXES = _words(
    ".pl .pm .lua .cs .kt .swift .scala .m .mm .s .asm .y .yy .l .ll .pyx .pxd .tcl .el "
    ".vim .xs .vala .erl .ex .hs .ml .zig"
)

CODE_SUFFIXES = (*sorted(_OTHER_CODE_SUFFIXES), *(s for each in LANGUAGES for s in each.suffixes))


@lru_cache(maxsize=1 << 16)
def classify(path: str) -> PathClass:
    *folders, name = path.lower().split("/")
    if is_prose(path) and not (TEST_FOLDERS.intersection(folders) and name != "readme"):
        return PathClass.DOCS
    if is_ci_setting(path) or is_housekeeping(path):
        return PathClass.DOCS  # never built or shipped, so it may be left out; it is not prose
    if _is_test(path, folders):
        return PathClass.TEST
    if is_build_file(path):
        return PathClass.BUILD
    if is_code(path):
        return PathClass.RUNTIME
    return PathClass.UNCERTAIN


def is_ci_setting(path: str) -> bool:
    return path.partition("/")[0].lower() in _CI_SETTINGS


def is_housekeeping(path: str) -> bool:
    return bool(_HOUSEKEEPING.fullmatch(path.rpartition("/")[2].lower()))


def is_changelog(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    is_named = any(map(_CHANGELOG.fullmatch, (name, splitext(name)[0])))
    return is_named or not _CHANGELOG_FOLDERS.isdisjoint(folder.lower().split("/"))


def is_marked_as_prose(path: str) -> bool:
    """Its suffix is of a format for prose alone, unlike `.txt`, `.html` or `.xml`."""
    return splitext(path)[1].lower() in _PROSE_SUFFIXES


def in_test_folder(path: str) -> bool:
    return not TEST_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def is_test_folder(name: str) -> bool:
    """Also one that only has the word, as `load-test`."""
    return name.lower() in TEST_FOLDERS or bool(_TEST_WORDS & {*re.split(r"[-_.]", name.lower())})


def is_code(path: str) -> bool:
    suffix = splitext(path)[1].lower()
    return language_of(path).is_known or suffix in _OTHER_CODE_SUFFIXES


def is_build_file(path: str) -> bool:
    name = path.lower().rpartition("/")[2]
    stem, suffix = splitext(name)
    is_named = name in _BUILD_NAMES or (stem in ("makefile", "configure") and not is_code(name))
    return is_named or suffix in _BUILD_SUFFIXES


def is_prose(path: str) -> bool:
    """A document for people to read, which nothing builds or runs."""
    *folders, name = path.lower().split("/")
    stem, suffix = splitext(name)
    if is_build_file(path) or is_code(path) or name.startswith((".", "requirements")):
        return False
    if _is_served(folders, stem, suffix) or _ACCESS_RULES.fullmatch(name):
        return False
    if suffix in _CHANGELOG_SUFFIXES and is_changelog(path):
        return True
    if suffix in _PROSE_SUFFIXES:
        return not suffix[1].isdigit() or not re.search(r"\.(\d+|so)$", stem)
    if stem in _PROSE_NAMES or name.startswith(("readme.", "changelog.", "changelog-")):
        is_titled = stem == "readme" and suffix not in _SETTINGS_SUFFIXES  # as in README.win32
        return suffix in ("", ".txt") or suffix[1:].isdigit() or is_titled
    in_docs = _DOC_FOLDERS.intersection(folders[:2]) or "news.d" in folders
    return bool(in_docs) and suffix in _FOLDER_PROSE_SUFFIXES


def _is_served(folders: list[str], stem: str, suffix: str) -> bool:
    """In a folder of templates. `docs/templates/a.md` is a manual's chapter about them."""
    is_chapter = suffix in _PROSE_SUFFIXES and not {"doc", "docs"}.isdisjoint(folders)
    return not _SERVED_FOLDERS.isdisjoint(folders) and not is_chapter and stem != "readme"


def _is_test(path: str, folders: list[str]) -> bool:
    product = f"/{path}".find("/src/main/")  # Maven and Gradle ship all of it
    if product >= 0 and not in_test_folder(path[:product]):
        return False
    if any(map(is_test_folder, folders)):
        return True
    if "spec" in folders and "lib" not in folders[: folders.index("spec")] and _is_rspecs(path):
        return True
    if folders[:1] and folders[0] in _TEST_DATA_FOLDERS and not is_code(path):
        return True
    return has_test_name(path)


def _is_rspecs(path: str) -> bool:
    """In other projects, a folder `spec` holds specifications, from which code may be made."""
    return path.endswith(".rb") or "spec/fixtures/" in path


def has_test_name(path: str) -> bool:
    """The file's own name says test, whatever its folder."""
    stem, suffix = splitext(path.rpartition("/")[2])
    if suffix == ".go":
        return stem.endswith("_test")  # any other is built into its package
    if suffix == ".rb" and stem.endswith("_spec"):
        return "/lib/" not in f"/{path}" or "spec/" in path  # `lib/gem/remote_spec.rb` is shipped
    words = [word.lower() for word in re.split(r"[-_.]|(?<=[a-z0-9])(?=[A-Z])", stem)]
    if len(words) == 1:  # `src/test.c` may be the program of that name
        return stem == "conftest" or (
            words[0] in _TEST_WORDS and ("/" not in path or suffix == ".py")
        )
    if words[-2:] == ["self", "test"]:
        return False
    return words[0] in _TEST_WORDS or words[-1] in _TEST_WORDS or stem.endswith(".spec")
