"""The operator's six options, from flags or from one configuration file, and their rules."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from patchwarden import strict_json
from patchwarden.attest import require_private
from patchwarden.errors import InputError
from patchwarden.hidden.build_step import BuildStep
from patchwarden.limits.hidden import CONFIG_BYTES

FILE_OPTIONS = ("hidden-suite", "hidden-public-key", "hidden-private-key", "hidden-nonce-store")
SIX_OPTIONS = (*FILE_OPTIONS, "hidden-suite-sha256", "hidden-image-digest")
RECEIVER_OPTIONS = tuple(
    name for name in SIX_OPTIONS if name not in ("hidden-suite", "hidden-private-key")
)
SUITE_OPTIONS = ("hidden-suite", "hidden-suite-sha256")

CONFIG_NAME = "hidden-config.json"

NO_HIDDEN_EVAL = (
    "--hidden-eval is refused: hidden shell commands are never run, since a command's exit code "
    "and log are the candidate's to forge; write the cases as a suite (`patchwarden hidden init`)"
)


@dataclass(frozen=True, kw_only=True)
class OperatorOptions:
    """All that an operator pins but the suite, of which a batch may have many."""

    public_key: Path
    private_key: Path
    nonce_store: Path
    image_digest: str
    config: Path | None = None
    """The file that the options came from, which is held to the same rules."""
    provider: str = "bwrap"
    unsafe_rlimits_only: bool = False
    build: BuildStep | None = None
    """If given, the cases run on what it makes of each candidate."""

    def private_files(self) -> dict[str, Path]:
        files = {
            "--hidden-public-key": self.public_key,
            "--hidden-private-key": self.private_key,
            "--hidden-nonce-store": self.nonce_store,
        }
        return files | ({"--hidden-config": self.config} if self.config else {})

    def with_suite(self, suite: Path, suite_sha256: str) -> "HiddenOptions":
        """These options for one suite and its approved digest."""
        shared = {each.name: getattr(self, each.name) for each in fields(OperatorOptions)}
        return HiddenOptions(**shared, suite=suite, suite_sha256=suite_sha256)


@dataclass(frozen=True, kw_only=True)
class HiddenOptions(OperatorOptions):
    """What an operator pins to run a suite."""

    suite: Path
    suite_sha256: str

    def private_files(self) -> dict[str, Path]:
        return {"--hidden-suite": self.suite} | super().private_files()


def load_options(
    config: Path | None, flags: Mapping[str, str | None] | None = None
) -> OperatorOptions:
    """What a configuration and any flags over it pin: HiddenOptions if they approve a suite.

    A suite that only the configuration names, with no digest, is not approved yet.
    """
    config, flags = config and config_file(config), flags or {}
    has_suite = flags.get("hidden-suite") is not None or "hidden-suite-sha256" in gather(
        flags, config, required=()
    )
    required = [name for name in SIX_OPTIONS if has_suite or name not in SUITE_OPTIONS]
    given = gather(flags, config, required=required)
    shared = OperatorOptions(
        public_key=Path(given["hidden-public-key"]),
        private_key=Path(given["hidden-private-key"]),
        nonce_store=Path(given["hidden-nonce-store"]),
        image_digest=given["hidden-image-digest"],
        config=config,
    )
    if has_suite:
        return shared.with_suite(Path(given["hidden-suite"]), given["hidden-suite-sha256"])
    return shared


def gather(
    flags: Mapping[str, str | None], config: Path | None, *, required: Iterable[str] = SIX_OPTIONS
) -> dict[str, str]:
    """The options by name, a flag over the file's value. A partial set is refused."""
    given = read_config(config) if config else {}
    given |= {name: value for name, value in flags.items() if value is not None}
    if missing := [f"--{name}" for name in required if not given.get(name)]:
        raise InputError(
            f"the hidden suite's options go together; missing: {', '.join(missing)} "
            "(give each, or put them in one configuration file with `patchwarden hidden pin`)",
            code="partial_options",
        )
    return given


def read_config(path: Path) -> dict[str, str]:
    """A JSON object of the options without their dashes. Paths start from the file's folder."""
    real = require_private(path, what="--hidden-config")
    return {
        name: str(real.parent / os.path.expanduser(value)) if name in FILE_OPTIONS else value
        for name, value in config_as_written(real).items()
    }


def config_file(path: Path) -> Path:
    """The folder that `hidden init` made stands for the configuration file in it."""
    return path / CONFIG_NAME if os.path.isdir(path) else path


def config_as_written(path: Path) -> dict[str, str]:
    what = f"the configuration file {path}"
    parsed = strict_json.load(path, limit=CONFIG_BYTES, what="the configuration file")
    if isinstance(parsed, dict) and "schema_version" in parsed:
        strict_json.require_version(parsed, 1, what=what)
        del parsed["schema_version"]
    if not isinstance(parsed, dict):
        raise InputError(f"{what} must be a JSON object of {', '.join(SIX_OPTIONS)}")
    for name, value in parsed.items():
        if name == "hidden-eval":
            raise InputError(NO_HIDDEN_EVAL)
        if name not in SIX_OPTIONS:
            raise InputError(f"{what} has {name[:40]!r}; its keys are {', '.join(SIX_OPTIONS)}")
        if not isinstance(value, str) or not value or not value.isprintable():
            raise InputError(f'{what}: "{name}" must be a string of printable characters')
    return parsed


def require_private_files(files: Mapping[str, Path], outside: Iterable[Path]) -> dict[str, Path]:
    """The real path of each of the operator's files."""
    folders = list(outside)
    return {flag: require_private(path, what=flag, outside=folders) for flag, path in files.items()}


def suite_sha256(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", digest := text.strip().lower().removeprefix("sha256:")):
        raise InputError(
            "--hidden-suite-sha256 must be 64 hex digits, as `patchwarden hidden digest` prints"
        )
    return digest


def image_digest(text: str) -> str:
    if not re.fullmatch("sha256:[0-9a-f]{64}", digest := text.strip().lower()):
        raise InputError(
            "--hidden-image-digest must be sha256: and 64 hex digits, "
            "as `patchwarden image build` prints; a name or a tag pins nothing"
        )
    return digest
