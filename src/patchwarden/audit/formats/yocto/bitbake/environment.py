"""The output of `bitbake -e RECIPE`: the variables as one real build sees them."""

import re
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.limits.audit import ENVIRONMENT_BYTES
from patchwarden.source.patch.series import text_of

_WANTED = r"FILE|FILESPATH|B?PN|BP|PV|S|WORKDIR|UNPACKDIR|SRC_URI|SRCREV(?:_[\w-]++)?"
_VARIABLE = re.compile(rf'^(?:export )?({_WANTED})="((?:[^"\\\n]++|\\.)*+)"', re.M | re.S)


def load_environment(path: Path) -> dict[str, str]:
    data = read_bytes(path, limit=ENVIRONMENT_BYTES, what="the bitbake -e output")
    return parse_environment(text_of(data), str(path))


def parse_environment(text: str, name: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for variable, value in _VARIABLE.findall(text.replace("\r\n", "\n")):
        # Functions come after the variables, and a line of one can look like an assignment.
        variables.setdefault(variable, re.sub(r'\\([\n"$`])', r"\1", value))
    if "SRC_URI" not in variables or not {"FILE", "PN"} & variables.keys():
        raise InputError(
            f"{name} does not set SRC_URI and FILE or PN; "
            "give the whole output of `bitbake -e RECIPE`"
        )
    return variables
