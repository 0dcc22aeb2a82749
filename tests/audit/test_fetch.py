"""`upstreams` and `audit --fetch`, with local repositories and servers on loopback."""

import contextlib
import http.server
import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from functools import partial

import pytest
from support.cli import patchwarden
from support.layers import COPY, CVE, diff, header, with_check, with_guard, write

from patchwarden.audit import list_upstreams
from patchwarden.audit.jobs.clones import find_clones
from patchwarden.audit.upstreams import network_git
from patchwarden.audit.upstreams.fetch import fetch_upstreams

A = "a1" * 20


@pytest.fixture
def bare(world, monkeypatch):
    """The world with no clones yet, and a git that knows no proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(world.root / "gitconfig"))
    world.clones, world.url = world.root / "fetched", world.upstream.path.as_uri()
    world.recipe({"fix.patch": world.good})
    return world


def listed(world, *urls):
    return world.json_file("upstreams.json", {"upstreams": [{"url": url} for url in urls]})


def fetch(world, *urls):
    return [note.message for note in fetch_upstreams(listed(world, *urls), world.clones)]


@contextlib.contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def git_daemon(folder):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            command = ["git", "daemon", "--inetd", "--export-all", f"--base-path={folder}"]
            subprocess.run(command, stdin=self.request, stdout=self.request, check=False)

    return serving(Handler)


def test_a_project_is_listed_once_and_one_without_a_url_apart(world):
    def cites(*urls):
        return {
            f"{urls[0][-9:]}{at}.patch": f"Upstream: {url}\nCVE: {CVE}\n"
            for at, url in enumerate(urls)
        }

    world.recipe(
        cites(
            f"https://git.ffmpeg.org/gitweb/ffmpeg.git/commit/{A}1",
            f"https://git.ffmpeg.org/gitweb/ffmpeg.git/commitdiff/{A}",
            f"https://github.com/FFmpeg/FFmpeg/commit/{A}",
        ),
        name="ffmpeg_6.bb",
    )
    own = cites(f"https://github.com/fork/demo/commit/{A}2", f"https://github.com/o/z/commit/{A}")
    entries = " ".join(f"file://{name}" for name in own)
    world.recipe(own, f'SRC_URI = "git://example.org/o/demo;protocol=https {entries}"')
    world.recipe({"bare.patch": header()}, name="lone_1.bb")
    result = json.loads(patchwarden("upstreams", world.layer, "--json").stdout)
    assert result["upstreams"] == [
        {"url": "https://example.org/o/demo", "packages": ["demo_1.0"], "named_by": "package"},
        {"url": "https://github.com/o/z", "packages": ["demo_1.0"], "named_by": "patch"},
        {"url": "https://git.ffmpeg.org/ffmpeg.git", "packages": ["ffmpeg_6"], "named_by": "patch"},
    ]
    assert (result["schema_version"], result["without_url"]) == (1, ["lone_1"])
    assert "lone_1" in patchwarden("upstreams", world.layer).stdout


def test_a_debian_package_names_its_upstream_and_not_its_packaging(tmp_path):
    files = {
        "changelog": "demo (1.0-1) unstable; urgency=low\n",
        "control": "Vcs-Git: https://salsa.debian.org/debian/demo.git\n",
        "watch": "version=4\nopts=a https://github.com/o/demo/tags .*/v(.*).tar.gz\n",
        "patches/series": "fix.patch\n",
        "patches/fix.patch": header(),
    }
    write(tmp_path / "debian", files)
    assert [each.url for each in list_upstreams(tmp_path).upstreams] == [
        "https://github.com/o/demo"
    ]


def test_from_no_clones_to_a_verdict(bare):
    bare.recipe(
        {"fix.patch": header() + diff(COPY, with_check())},
        f'SRC_URI = "git://{bare.upstream.path};protocol=file file://fix.patch"\n'
        f'S = "${{WORKDIR}}/git"\nSRCREV = "{bare.release}"\n',
    )
    write(bare.root, {"list.json": patchwarden("upstreams", bare.layer, "--json").stdout})
    done = bare.cli("--fetch", bare.root / "list.json", "--json")
    assert (done.returncode, json.loads(done.stdout)["summary"]["equivalent"]) == (0, 1)
    assert f"1 of 1: cloned {bare.url}" in done.stderr


def test_an_update_brings_new_commits_and_drops_deleted_branches(bare):
    with git_daemon(bare.upstream.path.parent) as server:
        options = {"fetch": listed(bare, f"git://{server}/demo"), "cache": bare.root / "cache"}
        assert bare.verdicts(**options) == {"fix.patch": "equivalent"}
        guard = bare.upstream.commit({"src/copy.c": with_guard()}, on=bare.release)
        bare.upstream.git("update-ref", "refs/pull/1/head", guard)
        bare.recipe({"fix.patch": header(guard) + diff(COPY, with_guard())})
        assert bare.verdicts(**options) == {"fix.patch": "reference_not_found"}
        bare.upstream.git("branch", "stable")
        assert bare.verdicts(**options) == {"fix.patch": "equivalent"}
        bare.upstream.git("branch", "-D", "stable")
        assert bare.verdicts(**options) == {"fix.patch": "reference_unreachable"}


def test_a_url_that_only_a_patch_names_is_not_fetched(bare):
    bare.recipe({"fix.patch": bare.good.replace("https://example.org/demo", bare.url)})
    assert bare.verdicts(fetch=listed(bare)) == {"fix.patch": "clone_missing"}
    assert not os.listdir(bare.clones)


def test_a_failure_costs_only_its_own_rows(bare):
    bare.recipe({"lost.patch": header(A) + diff(COPY, with_check())}, name="lost_2.bb")
    result = bare.audit(fetch=listed(bare, f"{bare.url}-gone", None, bare.url))
    assert [row.reason_code for row in result.patches] == ["clone_missing", "not_built"]
    assert "entry 2" in result.notes[0].message
    assert "demo-gone' does not appear to be a git repository" in result.notes[1].message
    assert len(os.listdir(bare.clones)) == 1


def test_a_failed_update_keeps_the_clone(bare):
    assert fetch(bare, bare.url) == []
    shutil.rmtree(bare.upstream.path)
    assert "used as it was" in fetch(bare, bare.url)[0]
    assert bare.verdicts() == {"fix.patch": "equivalent"}


def test_an_unreadable_list_is_bad_input_and_the_clones_at_hand_are_used(bare):
    fetch(bare, bare.url)
    write(bare.root, {"list.json": '{"upstreams": ['})
    done = bare.cli("--fetch", bare.root / "list.json", "--json")
    assert (done.returncode, json.loads(done.stdout)["summary"]["equivalent"]) == (2, 1)
    assert "list.json is not valid JSON" in done.stderr


def test_no_hook_or_helper_runs_whatever_git_is_set_to(bare):
    ran, hook = bare.root / "ran", bare.root / "hooks/reference-transaction"
    settings = (
        f'[core]\nhooksPath = {hook.parent}\n[protocol]\nallow = always\n[url "ext::{hook} "]\n'
        "insteadOf = file:///alias\n"
    )
    write(bare.root, {"gitconfig": settings, hook: f"#!/bin/sh\ntouch {ran}\n"})
    hook.chmod(0o755)
    refused = [f"ext::{hook}", f"--upload-pack={hook}", "file:///alias"]
    assert len(fetch(bare, *refused, bare.url)) == len(refused)
    bare.upstream.commit({"NEWS": "More.\n"})
    assert fetch(bare, bare.url) == []
    assert not ran.exists()


def test_a_redirect_is_not_followed_and_a_password_is_not_shown(bare):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path.partition("/info")[0])
            self.send_response(301)
            self.send_header("Location", "/unlisted/info/refs?service=git-upload-pack")
            self.end_headers()

    with serving(Handler) as server:
        (message,) = fetch(bare, f"http://me:secret@{server}/demo")
    assert "redirects to /unlisted;" in message
    assert "secret" not in message
    assert asked == ["/demo", "/demo.git"]


def test_a_clone_over_http_keeps_no_password_and_is_updated(bare):
    bare.upstream.git("update-server-info")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=bare.upstream.path)
    with serving(handler) as server:
        assert fetch(bare, f"http://me:secret@{server}/.git") == []
        assert fetch(bare, f"http://me:secret@{server}/.git") == []
    assert "secret" not in next(bare.clones.glob("*/config")).read_text()
    assert bare.verdicts() == {"fix.patch": "equivalent"}


def test_a_silent_server_is_given_up(bare, monkeypatch):
    monkeypatch.setattr(network_git, "FETCH_SILENT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        (message,) = fetch(bare, f"git://127.0.0.1:{server.getsockname()[1]}/demo")
    assert "nothing came" in message
    assert not os.listdir(bare.clones)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_fetches_run_side_by_side_and_an_interruption_leaves_no_half_clone(bare, number):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        urls = [f"git://127.0.0.1:{server.getsockname()[1]}/{name}" for name in "ab"]
        options = ["--upstreams", bare.clones, "--fetch", listed(bare, *urls), "--no-cache"]
        command = [sys.executable, "-m", "patchwarden", "audit", bare.layer, *options]
        with subprocess.Popen(command) as process:
            try:
                callers = [server.accept()[0] for _ in urls]
            finally:
                process.send_signal(number)
        assert find_clones(bare.clones) == []
        assert number == signal.SIGKILL or not os.listdir(bare.clones)
        for caller in callers:
            caller.close()
    assert fetch(bare, bare.url) == []
    assert len(os.listdir(bare.clones)) == 1
