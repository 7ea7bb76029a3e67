"""Keeps users' text from steering the terminal."""

import re
import sys

# Control characters, and those that reverse the direction of the text around them.
_BEYOND_ASCII = "\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_UNSAFE = re.compile(f"[\x00-\x1f{_BEYOND_ASCII}]")
_UNSAFE_IN_LINES = re.compile(f"[\x00-\x08\x0b-\x1f{_BEYOND_ASCII}]")
_UNSAFE_IN_JSON = re.compile(f"[{_BEYOND_ASCII}]")


def visible(text: str, keep_lines: bool = False) -> str:
    """With each such character spelled out, as in `\\x1b`."""
    unsafe = _UNSAFE_IN_LINES if keep_lines else _UNSAFE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def visible_json(text: str) -> str:
    """The same JSON value. The controls below the space are escaped already."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def note(message: str, keep_lines: bool = False) -> None:
    """A remark for the person at the terminal. It stays out of the output that programs read."""
    print(visible(message, keep_lines), file=sys.stderr)
