"""An agent's output, however much and however cut."""

from patchwarden.limits.supervise import LINE_BYTES, LOG_BYTES
from patchwarden.supervise.transcript import AgentTranscript


def listen(pieces):
    shown = []
    transcript = AgentTranscript(
        lambda data: data.replace(b"a-secret", b"[withheld]"), shown.append
    )
    for piece in pieces:
        transcript.feed(piece)
    return transcript.finish(), "\n".join(shown)


def test_a_secret_in_two_pieces_is_withheld_and_escapes_are_spelled_out():
    kept, shown = listen([b"key a-se", b"cret\n\x1b[2Jend"])
    assert kept == b"key [withheld]\n\x1b[2Jend\n"
    assert shown == "  | key [withheld]\n  | \\x1b[2Jend"


def test_a_flood_is_bounded_and_its_end_is_kept():
    lines = [(b"x" * 999 + b"\n") * 60] * 100
    kept, shown = listen([*lines, *[b"y" * LINE_BYTES] * 100, b"\nthe end\n"])
    assert len(kept) <= LOG_BYTES and len(shown) < 1.2 * LOG_BYTES
    assert kept.endswith(b"y [cut]\nthe end\n")
