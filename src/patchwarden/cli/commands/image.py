"""`patchwarden image`: build, list, export and import evaluator images."""

from pathlib import Path

import click

from patchwarden import sandbox
from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.limits.source import MIB
from patchwarden.sandbox.image.store import summarize


@click.group("image")
def command() -> None:
    """Build and move the images that hidden suites run in.

    Images are kept in PATCHWARDEN_IMAGE_STORE, or else in ~/.local/share/patchwarden/images.

    \b
    Example:
      patchwarden image build
    """


@command.command()
@click.option("--pip", multiple=True, metavar="PACKAGE", help="Add a pip package; repeatable.")
@click.option(
    "--requirements", "-r", multiple=True, type=PATH, help="Add a pip requirements file's packages."
)
@click.option("--npm", multiple=True, metavar="PACKAGE", help="Add an npm package; repeatable.")
@click.option(
    "--package-json", type=PATH, help="Add a package.json's dependencies, as its lock file pins."
)
@click.option("--no-typescript", is_flag=True, help="Leave out esbuild, which comes from npm.")
@json_option
def build(
    pip: tuple[str, ...],
    requirements: tuple[Path, ...],
    npm: tuple[str, ...],
    package_json: Path | None,
    no_typescript: bool,
    as_json: bool,
) -> None:
    """Pack this machine's Node and Python into an image, and print its digest.

    The same files always give the same digest. Pin it with --hidden-image-digest.

    \b
    Example:
      patchwarden image build -r requirements.txt --npm semver@7.6.3
    """
    image = sandbox.build_image(
        pip=pip,
        requirements=requirements,
        npm=npm,
        package_json=package_json,
        typescript=not no_typescript,
        progress=lambda step: say(step, err=True),
    )
    _show(image, as_json)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the stored images, and check each against its digest.

    \b
    Example:
      patchwarden image list --json
    """
    images = sandbox.list_images()
    if as_json:
        print_json({"images": images})
    elif not images:
        say("no images; make one with `patchwarden image build`", err=True)
    else:
        for image in images:
            say(f"{image.digest}  {_describe(image)}")


@command.command()
@click.argument("digest")
@click.argument("archive", type=PATH, required=False)
@click.option("--out", "-o", type=PATH, help="The archive to write, in place of ARCHIVE.")
@json_option
def export(digest: str, archive: Path | None, out: Path | None, as_json: bool) -> None:
    """Write an image as an OCI archive.

    \b
    Example:
      patchwarden image export sha256:HEX evaluator.tar
    """
    if (target := archive or out) is None or (archive and out):
        raise click.UsageError("name the archive to write once, as ARCHIVE or with --out")
    _show(sandbox.export_image(digest, target), as_json)


@command.command("import")
@click.argument("archive", type=PATH)
@click.option("--digest", metavar="sha256:HEX", help="Refuse any image but this one.")
@json_option
def import_(archive: Path, digest: str | None, as_json: bool) -> None:
    """Add an OCI archive or layout folder to the store, and print its digest.

    \b
    Example:
      patchwarden image import evaluator.tar
    """
    _show(sandbox.import_image(archive, digest=digest), as_json)


def _show(image: sandbox.Image, as_json: bool) -> None:
    summary = summarize(image)
    if as_json:
        print_json(summary)
    else:
        say(_describe(summary), err=True)
        say(summary.digest)


def _describe(image: sandbox.ImageSummary) -> str:
    if image.problem:
        return f"does not run: {image.problem}"
    versions = ", ".join(f"{name} {version}" for name, version in image.versions.items())
    languages = ", ".join(image.languages) or "no language that a suite can use"
    return f"{image.size_bytes / MIB:.0f} MiB  {languages}" + (f" ({versions})" if versions else "")
