"""Tells a program from prose, in a file whose name says that it is a document."""

import re

from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.line_changes import first_added
from patchwarden.backport.manifest import FileCase, Sources

_PAGE_CODE = re.compile(rb"(?i)<script|javascript:|\bon(?:load|error|click)\s*=")


def changes_a_program(case: FileCase, sources: Sources) -> bool:
    """A binary, link, submodule or `#!` script on either side, or a script added to a page."""
    texts = texts_of(sources, case.baseline, case.candidate)
    if texts is None or any(text.startswith(b"#!") for text in texts):
        return True
    is_page = case.path.lower().endswith((".html", ".xml"))
    return is_page and first_added(_PAGE_CODE.search, *texts) is not None
