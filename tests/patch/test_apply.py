"""Where hunks land, what happens to files, and what a patch can never reach."""

import random
import subprocess

import pytest
from support.gnu_patch import by_gnu, by_us, entries, files_of, tree_of, write_files
from support.repos import ENVIRONMENT

from patchwarden.errors import LimitExceeded
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import EXECUTABLE, LINK
from patchwarden.source.patch import Placement, apply_patch, apply_what_fits, parse_patch

CHECK = b"--- a/f\n+++ b/f\n@@ -5,4 +5,5 @@\n a\n b\n+check\n c\n d\n"


def create(name):
    return b"--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+new\n" % name


def change(name, old=b"x", new=b"y"):
    git = b"diff --git a/%s b/%s\n--- a/%s\n+++ b/%s\n" % ((name,) * 4)
    return git + b"@@ -1 +1 @@\n-%s\n+%s\n" % (old, new)


def move(verb, old, new):
    return b"diff --git a/%s b/%s\n%s from %s\n%s to %s\n" % (old, new, verb, old, verb, new)


def agreed(files, patch, **options):
    result = by_us(files, patch, **options)
    assert result == by_gnu(files, patch, **options)
    return {path: content for path, (_, content) in result.items()}


def git_diff(folder, old, new):
    write_files(folder / "a", old)
    write_files(folder / "b", new)
    command = ["git", "diff", "--no-index", "--no-prefix", "--binary", "-M", "a", "b"]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True).stdout


def test_of_two_twins_equally_far_the_lower_gets_the_hunk():
    twin = b"a\nb\nc\nd\n"
    files = {"f": twin + b"-\n" * 4 + twin}
    assert agreed(files, CHECK) == {"f": twin + b"-\n" * 4 + b"a\nb\ncheck\nc\nd\n"}
    applied = apply_patch(tree_of(files), parse_patch(CHECK, name="p"))
    assert applied.placements == (Placement("f", 1, line=9, offset=4, fuzz=0),)


def test_fuzz_stops_at_the_maximum():
    files = {"f": b"A\nb\nc\nD\n"}
    assert agreed(files, CHECK, max_fuzz=1) == {"f": b"A\nb\ncheck\nc\nD\n"}
    assert by_gnu(files, CHECK, max_fuzz=0) is None
    assert "hunk 1 of f (line 5) fits nowhere with fuzz 0" in str(by_us(files, CHECK, max_fuzz=0))


def test_a_patch_that_is_in_already_says_so():
    assert by_us({"f": b"y\n"}, change(b"f")).code == "patch_already_applied"
    assert by_us({"f": b"z\n"}, change(b"f")).code == "patch_does_not_apply"
    assert by_us({"g": b"x\n"}, change(b"f")).code == "patch_target_missing"


def test_strip_level_and_folder():
    files = {"f": b"x\n", "sub/f": b"x\n"}
    assert agreed(files, change(b"top/f"), strip=2) == {"f": b"y\n", "sub/f": b"x\n"}
    assert agreed(files, change(b"f"), directory="./sub/") == {"f": b"x\n", "sub/f": b"y\n"}
    assert agreed({"a/f": b"x\n"}, change(b"f"), strip=0) == {"a/f": b"y\n"}
    assert "strip level" in str(by_us(files, change(b"f"), strip=5))


def test_of_two_names_that_exist_the_shorter_is_patched():
    patch = b"--- a/short\n+++ b/much-longer\n@@ -1 +1 @@\n-x\n+y\n"
    files = {"short": b"x\n", "much-longer": b"x\n"}
    assert agreed(files, patch) == {"short": b"y\n", "much-longer": b"x\n"}


def test_a_crlf_file_needs_crs_in_the_hunk_alone():
    files = {"f": b"x\r\n"}
    assert agreed(files, change(b"f", b"x\r", b"y\r")) == {"f": b"y\r\n"}
    saved_on_windows = change(b"f").replace(b"\n", b"\r\n")
    assert by_gnu(files, saved_on_windows) is None
    assert "line ends differ" in str(by_us(files, saved_on_windows))


def test_a_patch_whose_tabs_became_spaces_is_told_so():
    assert "spaces or tabs" in str(by_us({"f": b"\tx\n"}, change(b"f", b"    x")))


def test_an_emptied_file_stays_unless_asked():
    patch = b"--- a/f\n+++ b/f\n@@ -1 +0,0 @@\n-x\n"
    assert agreed({"f": b"x\n"}, patch) == {"f": b""}
    assert agreed({"f": b"x\n"}, patch, remove_empty=True) == {}


def test_an_earlier_dev_null_outlasts_a_name_without_a_date():
    patch = b"--- /dev/null\n--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+x\n"
    assert agreed({"f": b"x\n"}, patch, reverse=True) == {}


def test_every_kind_of_git_change_forward_and_back(tmp_path):
    body = b"".join(b"line %d\n" % number for number in range(30))
    old = {"gone": b"old\n", "run": b"#!\n", "from": body, "end": b"x", "link": (LINK, b"run")}
    new = {
        "empty": b"",
        'naïve "name"\t': b"quoted\n",
        "with space": b"plain\n",
        "run": (EXECUTABLE, b"#!\n"),
        "deep/to": body + b"more\n",
        "end": b"x\ny",
        "link": (LINK, b"end"),
        "new-link": (LINK, b"deep/to"),
    }
    patch = git_diff(tmp_path, old, new)
    assert by_us(old, patch) == by_gnu(old, patch) == entries(new)
    assert by_us(new, patch, reverse=True) == entries(old)


def test_a_file_may_become_a_link(tmp_path):
    old, new = {"f": b"x\n"}, {"f": (LINK, b"g")}
    patch = git_diff(tmp_path, old, new)
    assert by_us(old, patch) == by_gnu(old, patch) == new


def test_a_copy_reads_the_file_as_it_was_before_the_commit():
    patch = change(b"f") + move(b"copy", b"f", b"g")
    assert agreed({"f": b"x\n"}, patch) == {"f": b"y\n", "g": b"x\n"}


def test_a_change_and_then_a_rename_is_refused_since_gnu_patch_loses_the_change():
    patch = change(b"f") + move(b"rename", b"f", b"g")
    assert by_gnu({"f": b"x\n"}, patch)["g"][1] == b"x\n"
    assert by_us({"f": b"x\n"}, patch).code == "unsupported_patch"


def test_binary_patches_are_applied_and_checked_against_their_ids(tmp_path):
    data = random.Random(1).randbytes(5000)
    old, new = {"a.bin": data, "gone": b"\0\1"}, {"a.bin": data[:900] + b"!" + data, "new": b"\0"}
    patch = git_diff(tmp_path, old, new)
    assert b"\ndelta " in patch
    assert by_us(old, patch) == entries(new)
    assert by_us(new, patch, reverse=True) == entries(old)
    assert "not for this a.bin" in str(by_us({**old, "a.bin": data[::-1]}, patch))
    huge = patch.replace(b"literal 1\n", b"literal %d\n" % (OBJECT_BYTES + 1))
    assert isinstance(by_us(old, huge), LimitExceeded)


def test_a_submodule_is_refused():
    patch = b"diff --git a/m b/m\nnew file mode 160000\n" + create(b"b/m")
    assert by_us({}, patch).code == "unsupported_patch"


def test_what_fits_is_applied_and_the_rest_listed():
    patch = parse_patch(change(b"configure") + change(b"f") + change(b"g"), name="p")
    applied = apply_what_fits(tree_of({"f": b"x\n", "g": b"z\n"}), patch)
    assert files_of(applied.tree) == entries({"f": b"y\n", "g": b"z\n"})
    assert [failure.path for failure in applied.failures] == ["configure", "g"]
    assert applied.paths == ("f",)


LINKS = {
    "lib/f": b"x\n",
    "inside": (LINK, b"lib"),
    "up": (LINK, b"lib/../.."),
    "root": (LINK, b"/"),
    "loop": (LINK, b"loop"),
    "git": (LINK, b".git"),
    "alias": (LINK, b"lib/f"),
}


def test_a_link_to_a_folder_inside_the_tree_is_followed():
    files = {name: LINKS[name] for name in ("lib/f", "inside")}
    assert agreed(files, change(b"inside/f"))["lib/f"] == b"y\n"


@pytest.mark.parametrize(
    "name",
    [
        "../x",
        "lib/../../x",
        "/x",
        ".git/config",
        ".GIT/x",
        "up/x",
        "root/x",
        "loop/x",
        "git/x",
        "d/" * 200 + "x",
    ],
    ids=lambda name: name[:12],
)
def test_no_name_leads_outside_the_tree(name):
    assert by_us(LINKS, create(name.encode()), strip=0).code == "unsafe_path"


@pytest.mark.parametrize("directory", ["..", "/lib", "up", "lib/../.."])
def test_nor_does_the_folder(directory):
    assert by_us(LINKS, create(b"b/x"), directory=directory).code == "unsafe_path"


def test_nor_does_a_rename_or_a_link_that_the_patch_makes():
    assert by_us(LINKS, move(b"rename", b"lib/f", b"../f")).code == "unsafe_path"
    link = b"diff --git a/l b/l\nnew file mode 120000\n" + create(b"b/l")
    link = link.replace(b"+new\n", b"+..\n\\ No newline at end of file\n")
    assert by_us({}, link + create(b"b/l/x")).code == "unsafe_path"


def test_a_file_is_not_patched_through_a_link_or_used_as_a_folder():
    assert "not a regular file" in str(by_us(LINKS, change(b"alias")))
    assert "inside a file" in str(by_us(LINKS, create(b"b/lib/f/x")))


def test_a_search_that_would_take_quadratic_time_stops():
    hunk = b"@@ -2,2001 +2,2000 @@\n" + b" x\n" * 1000 + b"-y\n" + b" x\n" * 1000
    files = {"f": b"x\n" * 60_000 + b"y\n" * 60_000}
    assert isinstance(by_us(files, b"--- a/f\n" + hunk), LimitExceeded)


def test_copies_cannot_multiply_a_file_without_end():
    patch = b"".join(move(b"copy", b"f", b"g%d" % number) for number in range(100))
    assert isinstance(by_us({"f": b"x" * 8_000_000}, patch), LimitExceeded)


def test_nor_can_deep_names_multiply_folders():
    patch = b"".join(create(b"b/%d/%sx" % (number, b"d/" * 100)) for number in range(300))
    assert isinstance(by_us({}, patch), LimitExceeded)
