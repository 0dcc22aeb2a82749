"""`patchwarden audit`."""

import sys
from functools import partial
from pathlib import Path

import click

from patchwarden import report, strict_json
from patchwarden.audit import run_audit
from patchwarden.audit.jobs.cache import default_cache
from patchwarden.audit.upstreams.fetch_list import UNREADABLE
from patchwarden.backport.records import TestPolicy
from patchwarden.batch import Workers, map_jobs
from patchwarden.cli.backport_options import osv_option
from patchwarden.cli.output import PATH, json_option, say
from patchwarden.cli.worker_options import worker_options
from patchwarden.errors import InputError
from patchwarden.report.vex import GENERIC, UNKNOWN_AUTHOR, check_vex_options

_BAR_WIDTH = 24


@click.command()
@click.argument("path", type=PATH)
@click.option(
    "--upstreams",
    type=PATH,
    metavar="DIR",
    help="A folder of upstream clones at any depth, such as BitBake's downloads/git2. "
    "With --range, needed only if upstream is another clone.",
)
@click.option(
    "--range", "commit_range", metavar="BASE..TIP", help="Audit these commits of the clone PATH."
)
@click.option(
    "--upstream-branch",
    multiple=True,
    metavar="BRANCH",
    help="With --range, where the commits come from. Repeatable.  [default: main, else master]",
)
@click.option(
    "--cve-info", type=PATH, metavar="FILE", help="cve-metadata.json, with each CVE's known fixes."
)
@osv_option
@click.option(
    "--fetch",
    type=PATH,
    metavar="FILE",
    help="First clone or update into --upstreams the URLs of this file, as `upstreams` lists them.",
)
@click.option("--since", metavar="REV", help="Only what changed since this git revision of PATH.")
@click.option("--waivers", type=PATH, metavar="FILE", help="Patches that a reviewer has accepted.")
@click.option(
    "--tests",
    type=click.Choice(["required", "optional"]),
    default="required",
    show_default=True,
    help="Whether a patch must keep upstream's tests.",
)
@click.option(
    "--bitbake-env",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="The output of `bitbake -e RECIPE`, used in place of that recipe's text. Repeatable.",
)
@click.option(
    "--rpmspec",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="The output of `rpmspec -P SPEC`, used in place of that spec's text. Repeatable.",
)
@click.option(
    "--release",
    metavar="TAG",
    help="The upstream tag or commit of a single recipe or series, if its version names none.",
)
@click.option("--html", type=PATH, metavar="FILE", help="Write a review page.")
@click.option("--sarif", type=PATH, metavar="FILE", help="Write SARIF 2.1.0.")
@click.option("--junit", type=PATH, metavar="FILE", help="Write JUnit XML.")
@click.option("--vex", type=PATH, metavar="FILE", help="Write OpenVEX: each CVE in each package.")
@click.option(
    "--vex-author", default=UNKNOWN_AUTHOR, metavar="NAME", help="Who makes the VEX statements."
)
@click.option(
    "--vex-purl",
    default=GENERIC,
    show_default=True,
    metavar="PREFIX",
    help="What each package's URL starts with in the VEX file, such as pkg:deb/debian.",
)
@click.option("--no-cache", is_flag=True, help="Neither use nor keep results of earlier audits.")
@worker_options
@json_option
def command(
    path: Path,
    upstreams: Path | None,
    commit_range: str | None,
    upstream_branch: tuple[str, ...],
    cve_info: Path | None,
    osv: Path | None,
    fetch: Path | None,
    since: str | None,
    waivers: Path | None,
    tests: TestPolicy,
    bitbake_env: tuple[Path, ...],
    rpmspec: tuple[Path, ...],
    release: str | None,
    html: Path | None,
    sarif: Path | None,
    junit: Path | None,
    vex: Path | None,
    vex_author: str,
    vex_purl: str,
    no_cache: bool,
    workers: Workers,
    as_json: bool,
) -> int:
    """Judge every CVE patch of a layer, a package or a series, or a branch's commits.

    PATH is a Yocto layer or one recipe's folder, an unpacked Debian source package, a folder with
    a quilt series, or an RPM, Alpine, Buildroot or OpenWrt package or a folder of them.
    Each patch is applied as the build would apply it and compared with the
    upstream commit that its header cites. Nothing is built, so the best status is equivalent.

    With --range, PATH is a git clone, and each commit is compared with the upstream commit that
    it comes from.

    \b
    Examples:
      patchwarden audit meta --upstreams downloads/git2 --html review.html
      patchwarden audit . --range v1.7.0..release/1.7 --upstream-branch main
    """
    if commit_range is not None and workers.broker:
        raise InputError("a range is judged in one process; leave out --broker")
    if vex:
        check_vex_options(since=since, author=vex_author, purl_prefix=vex_purl)
    show_progress = _show_series if commit_range is None else _show_bar
    result = run_audit(
        path,
        upstreams=upstreams,
        commit_range=commit_range,
        upstream_branch=upstream_branch,
        cve_info=cve_info,
        osv=osv,
        fetch=fetch,
        on_fetch=partial(say, err=True),
        since=since,
        waivers=waivers,
        tests=tests,
        bitbake_env=bitbake_env,
        rpmspec=rpmspec,
        release=release,
        cache=None if no_cache or workers.broker else default_cache(),
        map_jobs=partial(map_jobs, "audit", workers=workers),
        progress=show_progress if sys.stderr.isatty() else None,
    )
    if as_json:
        click.echo(strict_json.dumps(result), nl=False)
    else:
        report.print_audit(result)
    if html:
        report.write_html(result, html, waivers=waivers)
    if sarif:
        report.write_sarif(result, sarif)
    if junit:
        report.write_junit(result, junit)
    if vex and not report.write_vex(result, vex, author=vex_author, purl_prefix=vex_purl):
        say(f"No row is for a CVE, and OpenVEX has no empty document: there is no {vex}.", err=True)
    is_bad_input = any(note.code == UNREADABLE for note in result.notes)
    return InputError.exit_code if is_bad_input else result.exit_code


def _show_bar(done: int, total: int) -> None:
    bar = "#" * (_BAR_WIDTH * done // total)
    text = f"commits  [{bar:-<{_BAR_WIDTH}}] {done / total:4.0%}" if done < total else ""
    click.echo(f"\r\x1b[K{text}", err=True, nl=False)


def _show_series(done: int, total: int) -> None:
    text = f"judged {done} of {total} series" if done < total else ""
    click.echo(f"\r\x1b[K{text}", err=True, nl=False)
