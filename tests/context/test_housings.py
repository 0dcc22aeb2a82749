"""The rules work wherever code may stand. `@@` is the body, and `TYPE` is a parameter's."""

import pytest
from support.stories import codes, judge_port

SCRIPT = "if (name.includes('..')) return;\n", "log(root);\nsend(root, USE);\n"
C = "if (n > 64)\n    return -1;\n", "trace(buf);\nmemcpy(label, buf, n);\nreturn 0;\n"
GO = "if n > 64 {\nreturn nil\n}\n", "trace(buf)\ncopy(label[:n], buf)\nreturn nil\n"
RUST = "if n > 64 {\nreturn;\n}\n", "trace(buf);\ncopy(label, buf, n);\n"
SHELL = '[ "$name" != .. ] || die "bad"\n', 'date\ncat "$root/USE"\n'
MACRO = C[0].replace("\n", " \\\n"), "trace(buf); \\\nput(USE); \\\n"
MADE = C[0].replace("\n", " \\\n"), C[1].replace("\n", " \\\n")
JAVA = 'if (n * 8 > 512) throw new Error("n");\n', "trace(buf);\ncopy(label, buf, n);\n"
PHP = "if (str_contains($name, '..')) return;\n", "trace($root);\nsend($root, USE);\n"
RUBY = 'return if name.include?("..")\n', "trace(root)\nserve(root, USE)\n"

WIDE = {"TYPE": ("long", "int", "long /* words */")}
SIGNED = {"TYPE": ("unsigned int", "int", "unsigned")}
DECODED = {"USE": ("name", "decodeURIComponent(name)", "name /* as it came */")}
HOUSINGS = [
    ("a.js", "module.exports = {\nsize: 1,\nread(name) {\n@@},\n};\n", SCRIPT, DECODED),
    ("a.js", "const A = Base.extend({\nread: function (name) {\n@@},\n});\n", SCRIPT, DECODED),
    ("a.js", "function make() {\nreturn {\nread: (name) => {\n@@},\n};\n}\n", SCRIPT, DECODED),
    ("a.js", "const read = memoize((name) => {\n@@});\n", SCRIPT, DECODED),
    ("a.ts", "function read(name: string, to: { id: 1 }): { a: 1 } {\n@@}\n", SCRIPT, DECODED),
    ("a.js.in", "function read(name) {\n@@}\n", SCRIPT, DECODED),
    ("read.cgi", "#!/usr/bin/env node\nfunction read(name) {\n@@}\n", SCRIPT, DECODED),
    ("a.sh", "git-read() {\n@@}\n", SHELL, {"USE": ("$name", "$(urldecode $name)", "${name}")}),
    ("a.zsh", "log::read() {\n@@}\n", SHELL, {"USE": ("$name", "${name//%2e/.}", "${name}")}),
    ("a.c", "int put(buf, n)\nchar *buf;\nTYPE n;\n{\n@@}\n", C, SIGNED),
    ("a.c", "int put(char *buf, TYPE n UNUSED) __must_hold(lock)\n{\n@@}\n", C, SIGNED),
    ("a.inc", "int put(char *buf, TYPE n)\n{\n@@}\n", C, SIGNED),
    ("a.c", "#define PUT(buf, n) do { \\\n@@} while (0)\n", MACRO, {"USE": ("n", "n * 2", "n ")}),
    ("a.c", "SYSCALL_DEFINE2(put, const char __user *, buf, TYPE, n)\n{\n@@}\n", C, SIGNED),
    ("a.c", "BPF_CALL_3(put, u64, flags, TYPE, n, void *, buf)\n{\n@@}\n", C, SIGNED),
    ("a.c", "HANDLER(put, char *buf, TYPE n)\n{\n@@}\n", C, SIGNED),
    ("a.h", "#define MAKE(f) \\\nstatic int f##_put(char *buf, TYPE n) { \\\n@@}\n", MADE, SIGNED),
    ("A.java", "record A(byte[] buf, TYPE n) {\nA {\n@@}\n}\n", JAVA, WIDE),
    (
        "A.java",
        "record A<T>(T buf, TYPE n) implements B {\npublic A {\n@@}\n}\n",
        JAVA,
        WIDE,
    ),
    *(
        ("a.php", f"<?php\n{frame}", PHP, {"USE": ("$name", "urldecode($name)", "$name /* raw */")})
        for frame in (
            "$read = static function (string $name) use ($root): void {\n@@};\n",
            "function run($root) {\n$read = function ($name) use ($root) {\n@@};\n}\n",
        )
    ),
    *(
        ("a.rb", f"class A\n{frame}end\n", RUBY, {"USE": ("name", "CGI.unescape(name)", "name ")})
        for frame in (
            "define_method :read do |root, name|\n@@end\n",
            "define_singleton_method(:read?) { |root, name|\n@@}\n",
        )
    ),
    ("a.cpp", "int put(char *buf, TYPE n, Options given = {}) {\n@@}\n", C, SIGNED),
    ("a.cpp", "struct A {\nint operator()(char *buf, TYPE n) const {\n@@}\n};\n", C, SIGNED),
    ("a.cpp", "class A {\npublic slots:\nint put(char *buf, TYPE n) {\n@@}\n};\n", C, SIGNED),
    ("a.cpp", "A::A(char *buf, TYPE n) : a{0}, b{1} {\n@@}\n", C, SIGNED),
    ("a.cpp", "const auto put = [](char *buf, TYPE n) {\n@@};\n", C, SIGNED),
    ("a.cpp", "void run() {\non_data([=](char *buf, TYPE n) {\n@@});\n}\n", C, SIGNED),
    *(
        ("a.go", f"package a\n\n{frame}", GO, {"TYPE": ("uint8", "int8", "byte")})
        for frame in (
            "var Put = func(buf []byte, n TYPE) error {\n@@}\n",
            "func Run() {\nserve(func(buf []byte, n TYPE) error {\n@@})\n}\n",
            "func Put[T interface{ ~int }](tag T, buf []byte, n TYPE) error {\n@@}\n",
        )
    ),
    *(
        ("a.rs", frame, RUST, {"TYPE": ("u32", "i32", "u32 /* bytes */")})
        for frame in (
            "fn put<T>(buf: T, n: TYPE)\nwhere\nT: Send,\n{\n@@}\n",
            "fn put<F: Fn(u8) -> bool>(done: F, buf: &[u8], n: TYPE) {\n@@}\n",
            "fn run() {\nserve(|buf: &[u8], n: TYPE| {\n@@});\n}\n",
            "cfg_net! {\nfn put(buf: &[u8], n: TYPE) {\n@@}\n}\n",
        )
    ),
]


@pytest.mark.parametrize(
    ("path", "frame", "body", "versions"), HOUSINGS, ids=[" ".join(e[1].split()) for e in HOUSINGS]
)
def test_a_fault_is_found_and_its_twin_accepted(tmp_path, path, frame, body, versions):
    [(gap, (upstream, wrong, twin))], (guard, rest) = versions.items(), body

    def tree(version, added=""):
        return {path: frame.replace("@@", added + rest).replace(gap, version)}

    def found(version):
        before, fix = tree(upstream), tree(upstream, guard)
        folder = tmp_path / str(version == twin)
        return codes(judge_port(folder, before, fix, tree(version, guard), drift=tree(version)))

    assert found(wrong) & {"context_type_differs", "context_use_differs"}
    assert found(twin) == set()
