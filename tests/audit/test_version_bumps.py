"""Only the project's own version may change unreviewed."""

import pytest

from patchwarden.audit.branch.version_bumps import is_version_bump

LINE = (1, 7)


def is_bump(path, text, old, new):
    before, after = (text.replace("@", each).encode() for each in (old, new))
    return is_version_bump({path: (before, after)}, LINE)


@pytest.mark.parametrize(
    "case",
    [
        ("VERSION", "@\n", "1.7.0", "1.7.1+dev"),
        ("demo/__init__.py", '__version__ = "@"\n', "2.0.0rc1", "2.0.0"),
        ("src/version.h", '#define DEMO_VERSION "@"\n', "1.7.0", "1.7.1"),
        ("src/version.h", "#define DEMO_VERSION_PATCH @\n", "0", "1"),
        ("version.go", 'const Version = "@"\n', "3.1.0", "3.1.1"),
        ("lib/demo/version.rb", '  RELEASE = "@"\n', "3.1.0", "3.1.1"),
        ("version.m4", "define([PRODUCT_VERSION_PATCH], [@])\n", ".13", ".14"),
        ("configure.ac", "AC_INIT([demo], [@], [bugs])\n", "3.1", "3.2"),
        ("CMakeLists.txt", "project(demo VERSION @ LANGUAGES C)\n", "3.1.0", "3.1.1"),
        ("package.json", '{\n  "version": "@",\n  "dependencies": {}\n}\n', "3.1.0", "3.1.1"),
        ("Cargo.toml", '[package]\nversion = "@"\n', "3.1.0", "3.1.1"),
        ("pom.xml", "<project>\n  <version>@</version>\n", "3.1.0-SNAPSHOT", "3.1.0"),
        ("init.php", "define('DEMO_VERSION', '@');\n", "1.7-git", "1.7.1"),
        ("build.properties.default", "version.build=@\n", "59", "60"),
    ],
)
def test_the_projects_version_may_rise(case):
    assert is_bump(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("VERSION", "@\n", "1.7.1", "1.7.0"),
        ("src/tls.c", "#define MIN_TLS_VERSION @\n", "1.2", "1.3"),
        ("src/net.c", "    int version = @;\n", "2", "3"),
        ("src/net.py", 'VERSION = "@"\n', "1.1", "2.0"),
        ("src/net.py", 'if version == "@":\n', "1.7.0", "1.7.1"),
        ("src/net.py", 'HOST = "@"\n', "1.7.0.1", "1.7.0.2"),
        ("src/version.h", "#define MAX_LENGTH @\n", "16", "32"),
        ("src/version.py", "version = @\n", "1.7.0", "1.7.1;run()"),
        ("Makefile", "OPENSSL_VERSION = @\n", "3.0.1", "3.0.2"),
        ("Makefile", "OPENSSL_VERSION = @\n", "1.7.1", "3.0.2"),
        ("package.json", '{\n  "left-pad": "@"\n}\n', "1.7.0", "1.7.1"),
        ("Cargo.toml", '[dependencies.ring]\nversion = "@"\n', "0.17.0", "0.17.1"),
        ("pom.xml", "<dependencies>\n  <version>@</version>\n", "3.1.0", "3.1.1"),
        ("pom.xml", "<dependencies>\n  <version>@</version>\n", "1.7.0", "1.7.1"),
        ("go.mod", "require example.org/x @\n", "v1.7.0", "v1.7.1"),
        ("src/a.py", '@version = "1.7.0"\n', "", "    "),
    ],
)
def test_any_other_number_is_no_version_bump(case):
    assert not is_bump(*case)


def test_a_lock_file_may_follow_the_manifest():
    def files(version):
        lock = f'[[package]]\nversion = "{version}"\ndependencies = [\n "demo {version}",\n]\n'
        return f'[package]\nversion = "{version}"\n'.encode(), lock.encode()

    manifest, lock = zip(files("3.1.0"), files("3.1.1"), strict=True)
    assert is_version_bump({"Cargo.toml": manifest, "Cargo.lock": lock}, LINE)
    assert not is_version_bump({"Cargo.lock": lock}, LINE)
