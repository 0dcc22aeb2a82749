"""Ways of saving a file that its compiler refuses, though the tokens are the same."""

from codecs import BOM_UTF8


def none(data: bytes) -> str | None:
    """For a language that takes any bytes in a comment."""
    return None


def not_utf_8(data: bytes) -> str | None:
    """For a language whose source is always UTF-8, comments included."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return "it has bytes that are not UTF-8"
    return None


def marked_or_not_utf_8(data: bytes) -> str | None:
    """For a compiler that also takes a byte order mark for a stray character."""
    return "it starts with a byte order mark" if data.startswith(BOM_UTF8) else not_utf_8(data)
