"""`image build`, with the host's real Node and Python and real packages."""

import http.server
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest
from support.cli import COMMAND, patchwarden
from support.images import shared_image, shared_store
from support.sandboxes import eventually, job, processes_marked

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.sandbox import Job, Limits, build_image, get_provider, list_images, open_image
from patchwarden.sandbox.cleanup import remove_tree
from patchwarden.sandbox.image import dependencies, esbuild, libraries


@pytest.fixture
def store(tmp_path):
    yield tmp_path / "store"
    remove_tree(tmp_path / "store")


def printed(image, program, *arguments, stdin=b""):
    argv, limits = (image.programs[program], *arguments), Limits(wall_ms=60_000, memory_mb=256)
    outcome = get_provider().run(Job(image=image, argv=argv, limits=limits, stdin=stdin))
    assert outcome.exit_code == 0, outcome.printed
    return outcome.printed.decode().strip()


def test_a_build_elsewhere_under_another_umask_has_the_same_digest(store):
    digest, previous = shared_image().digest, os.umask(0o077)
    try:
        done = patchwarden("image", "build", "--json", env={"PATCHWARDEN_IMAGE_STORE": str(store)})
    finally:
        os.umask(previous)
    assert json.loads(done.stdout)["digest"] == digest
    assert printed(open_image(digest, store=store), "node", "-p", "6 * 7") == "42"


def test_a_killed_build_leaves_nothing_after_the_next_one(store, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    variables = {"PATCHWARDEN_IMAGE_STORE": str(store), "TMPDIR": str(scratch)}
    with socket.create_server(("127.0.0.1", 0)) as silent:
        wheel = f"http://127.0.0.1:{silent.getsockname()[1]}/a-1-py3-none-any.whl"
        command = [*COMMAND, "image", "build", "--no-typescript", "--pip", wheel]
        silent.settimeout(90)
        with subprocess.Popen(command, env=os.environ | variables) as build, silent.accept()[0]:
            build.kill()
            eventually(lambda: not processes_marked(wheel), seconds=10)
    for folder in (store, store / "builds"):  # as when it is killed while writing
        folder.mkdir(exist_ok=True)
        (folder / ".0123456789abcdef.partial").touch()
    assert list(store.rglob("pip-*"))
    done = patchwarden("image", "build", "--no-typescript", "--json", env=variables)
    image = json.loads(done.stdout)["digest"].replace(":", "-")
    assert sorted(os.listdir(store)) == ["builds", "lock", image, "store.json"]
    assert len(os.listdir(store / "builds")) == 1 and not os.listdir(scratch)


def test_a_second_build_packs_nothing():
    image, steps = shared_image(), []
    assert build_image(store=shared_store(), progress=steps.append) == image
    assert steps == []


def test_the_standard_library_is_whole_and_compiled():
    code = """
        import asyncio, bz2, ctypes, decimal, hashlib, lzma, sqlite3, ssl, unittest, uuid, zlib
        import xml.etree.ElementTree, email.parser
        os.write(3, open(asyncio.__cached__, "rb").read(8)[4:])
    """
    assert get_provider().run(job(code)).result == b"\1\0\0\0"  # an unchecked hash


def test_esbuild_is_the_pinned_version_and_handles_an_enum():
    image = shared_image()
    assert printed(image, "esbuild", "--version") == esbuild.VERSION
    assert 'K["B"] = 1' in printed(image, "esbuild", "--loader=ts", stdin=b"enum K {A, B}").replace(
        "K2", "K"
    )


def test_an_esbuild_with_another_hash_is_refused(store, monkeypatch):
    pins = {machine: (name, "other") for machine, (name, _) in esbuild._PACKAGES.items()}
    monkeypatch.setattr(esbuild, "_PACKAGES", pins)
    with pytest.raises(CannotEvaluate, match="pinned hash"):
        build_image(store=store)
    assert list_images(store=store) == ()


def test_a_projects_dependencies_are_usable_and_none_of_their_scripts_run(store, tmp_path):
    (tmp_path / "requirements.txt").write_bytes(b"\xef\xbb\xbfsix==1.16.0\r\n\r\n")
    scripts = {"preinstall": f"touch {tmp_path}/ran"}
    project = {"dependencies": {"ms": "2.1.3"}, "scripts": scripts}
    (tmp_path / "package.json").write_text(json.dumps(project), encoding="utf-8-sig")
    wanted = {
        "pip": ["markupsafe==3.0.2"],
        "requirements": [tmp_path / "requirements.txt"],
        "npm": ["is-number@7.0.0"],
        "package_json": tmp_path / "package.json",
    }
    image = build_image(**wanted, typescript=False, store=store)
    python = (
        "import site; site.addsitedir('/opt/python'); import six, markupsafe._speedups as fast; "
        "print(six.__version__, fast._escape_inner('<'))"
    )
    assert printed(image, "python", "-c", python) == "1.16.0 &lt;"
    node = "[require('ms')('2s'), require('is-number')('1')].join()"
    assert printed(image, "node", "-p", node) == "2000,true"
    assert not (tmp_path / "ran").exists()
    assert image.languages == ("javascript", "python")


def test_without_node_the_build_says_what_the_image_lacks(store, tmp_path):
    (tmp_path / "bin").mkdir()
    environment = {"PATH": str(tmp_path / "bin"), "PATCHWARDEN_IMAGE_STORE": str(store)}
    done = patchwarden("image", "build", "--json", env=environment)
    assert json.loads(done.stdout)["languages"] == ["python"]
    assert "lacks JavaScript and TypeScript: Node is not installed" in done.stderr


def test_without_npm_typescript_is_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "npm is not installed" in esbuild.why_unavailable()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pip=--index-url=x"], "is not a package"),
        (["--requirements", "absent.txt"], "absent.txt"),
        (["--package-json", "list.json"], "must hold a JSON object"),
    ],
)
def test_bad_input_is_refused_before_any_work(store, tmp_path, arguments, message):
    (tmp_path / "list.json").write_text("[]")
    environment = {"PATCHWARDEN_IMAGE_STORE": str(store)}
    done = patchwarden("image", "build", *arguments, cwd=tmp_path, env=environment)
    assert done.returncode == 2 and message in done.stderr
    assert not store.exists()


def test_a_requirement_that_pip_refuses_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="pip could not install"):
        dependencies.from_pip(["not a requirement"], [], tmp_path / "pip")


@pytest.fixture
def registry(monkeypatch, tmp_path):
    """The only registry that pip and npm know. It answers `status`, or hangs up if that is 0."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if server.status:
                self.send_error(server.status)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        for name in list(os.environ):
            if name.lower().startswith(("pip_", "npm_config_")) or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": url, "PIP_RETRIES": "0"}
        settings |= {"npm_config_registry": url, "npm_config_fetch_retries": "0"}
        settings |= {"npm_config_cache": str(tmp_path / "cache"), "NO_PROXY": "127.0.0.1"}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "error"), [(0, CannotEvaluate), (503, CannotEvaluate), (404, InputError)]
)
def test_an_outage_is_the_machinerys_fault_and_a_wrong_name_the_users(
    registry, tmp_path, status, error
):
    registry.status = status
    with pytest.raises(error, match="pip could not"):
        dependencies.from_pip(["six"], [], tmp_path / "pip")
    with pytest.raises(error, match="npm could not"):
        dependencies.from_npm(["ms"], None, tmp_path / "npm")


def test_programs_keep_their_own_libraries_of_one_name_and_a_true_clash_is_refused(
    tmp_path, monkeypatch
):
    for name in ("a", "b"):
        (tmp_path / name / "lib").mkdir(parents=True)
        (tmp_path / name / "bin").mkdir()
        (tmp_path / name / "lib/libx.so").write_text(name)
        shutil.copy("/bin/true", tmp_path / name / "bin/run")
    items = {f"opt/{name}/bin/run": tmp_path / name / "bin/run" for name in ("a", "b")}
    libc = libraries._libc()
    monkeypatch.setattr(libraries, "_libc", lambda: libc)

    def found_at(place):
        return lambda paths: ({"libx.so": path.replace("bin/run", place)} for path in paths)

    monkeypatch.setattr(libraries, "ldd", found_at("bin/../lib/libx.so"))
    needed = libraries.needed_by(items)
    assert [needed[f"opt/{name}/lib/libx.so"].read_text() for name in ("a", "b")] == ["a", "b"]
    monkeypatch.setattr(libraries, "ldd", found_at("lib/libx.so"))
    with pytest.raises(CannotEvaluate, match="would need both"):
        libraries.needed_by(items)
