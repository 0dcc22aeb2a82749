"""HTML in which a string is always text: only `tag` makes markup."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from patchwarden.printable import printable

_VOID = {"input", "meta"}


class Markup(str):
    """HTML that is safe as it stands."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: str | int | float | bool | None) -> Markup:
    """`name` is the element and its classes, as in `td.code`; `aria_label` is `aria-label`."""
    element, *classes = name.split(".")
    opening = f'{element} class="{" ".join(classes)}"' if classes else element
    for key, value in attributes.items():
        if value is not None and value is not False:
            opening += f" {key.replace('_', '-')}"
            opening += "" if value is True else f'="{escape(printable(str(value)))}"'
    return Markup(
        f"<{opening}>" if element in _VOID else f"<{opening}>{_join(content)}</{element}>"
    )


def link(text: str, url: str | None) -> Content:
    """A link to a web page; only the text if `url` is anything else."""
    is_page = url and url.startswith(("https://", "http://"))
    return tag("a", text, href=url, title=url, rel="noreferrer") if is_page else text


def lines_of(text: str) -> Markup:
    """Text that keeps its line ends and tabs, for an element that shows them."""
    return Markup(escape(printable(text.replace("\r\n", "\n"), keep="\n\t"), quote=False))


def _join(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return escape(printable(content), quote=False)
    if isinstance(content, int):
        return f"{content:,}"
    return "".join(map(_join, content or ()))
