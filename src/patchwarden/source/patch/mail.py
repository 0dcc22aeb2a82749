"""Undo what a mailer did to a patch, as `git am` does. GNU patch does none of this."""

import codecs
import email
import quopri
import re
from collections.abc import Iterator
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message

from patchwarden.errors import InputError

_NEXT_MAIL = re.compile(rb"\n(?=From [^\n]{0,200}\d:\d\d:\d\d[^\n]{0,20} \d{4})")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_ENCODED = re.compile(
    rb"^content-(?:transfer-encoding:\s*+(?:quoted-printable|base64)"
    rb"|type:(?:.|\n[ \t])*?(?:multipart/|format=\"?flowed))",
    re.I | re.M,
)
_STRAY_EQUALS = re.compile(rb"=(?![0-9A-Fa-f]{2}|\n|\Z)")
_FLOWED_BREAK = re.compile(rb"(?<!^--) \n", re.M)


def decode_mails(data: bytes, name: str) -> bytes:
    """Give a mail or a mailbox as plain text. Whatever is not an encoded mail stays as it is."""
    starts = [0, *(found.end() for found in _NEXT_MAIL.finditer(data))]
    mails = [data[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    try:
        return b"".join(_decoded(mail, name) if _is_encoded(mail) else mail for mail in mails)
    except RecursionError:
        raise _damaged(name) from None


def readable_header(value: str) -> str:
    """Give a header's value on one line, with its `=?charset?...?=` words decoded."""
    try:
        if "=?" in value:
            value = str(make_header(decode_header(" ".join(value.split()))))
    except (MessageError, LookupError, ValueError):  # it is only prose, so it may stay as it is
        pass
    return " ".join(value.split())


def _from_header(mail: bytes) -> bytes:
    return mail.removeprefix(codecs.BOM_UTF8).lstrip()


def _is_encoded(mail: bytes) -> bool:
    mail = _from_header(mail)
    end = _BLANK_LINE.search(mail)
    return bool(end and _ENCODED.search(mail, 0, end.start()))


def _decoded(data: bytes, name: str) -> bytes:
    mail = email.message_from_bytes(_from_header(data).replace(b"\r\n", b"\n"))
    if not (mail["Content-Type"] or mail["Content-Transfer-Encoding"]):
        return data  # the field stands in prose, below a line that is no mail header
    lines = [mail.get_unixfrom() or ""]
    for field, value in mail.raw_items():
        if not field.lower().startswith(("content-", "mime-")):
            lines.append(f"{field}: {readable_header(value)}")
    header = "\n".join(filter(None, lines)).encode(errors="replace")
    return header + b"\n\n" + b"".join(_bodies(mail, name))


def _bodies(part: Message, name: str) -> Iterator[bytes]:
    """Every part in order, whatever its type. A diff keeps its bytes, whatever the charset."""
    inner = part.get_payload() if part.is_multipart() else None
    if isinstance(inner, list):
        for each in inner:
            assert isinstance(each, Message)
            yield from _bodies(each, name)
    else:
        body = _payload(part)
        if str(part.get_param("format")).lower() == "flowed":
            joint = b"" if str(part.get_param("delsp")).lower() == "yes" else b" "
            body = _FLOWED_BREAK.sub(joint, re.sub(rb"(?m)^ ", b"", body))
        yield body if body.endswith(b"\n") else body + b"\n"
    if part.defects:
        raise _damaged(name)


def _payload(part: Message) -> bytes:
    encoding = str(part["Content-Transfer-Encoding"]).strip().lower()
    del part["Content-Transfer-Encoding"]
    if encoding == "base64":
        part["Content-Transfer-Encoding"] = encoding
    body = part.get_payload(decode=True)
    assert isinstance(body, bytes)
    if encoding == "quoted-printable":
        # Python reads `==` as `=`. Git keeps every `=` that encodes nothing.
        return quopri.decodestring(_STRAY_EQUALS.sub(b"=3D", body))
    return body


def _damaged(name: str) -> InputError:
    return InputError(
        f"{name} is a mail whose encoding is damaged or cut short; save the whole mail again",
        code="malformed_patch",
    )
