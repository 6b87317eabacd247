"""Undoes the escapes that servers write into their logs, and decodes what is not UTF-8."""

import codecs
import re

_BACKSLASHED = re.compile(rb"\\(?:x([\da-fA-F]{2})|u(00[\da-fA-F]{2})|([\"\\bnrtv]))")
_HASHED = re.compile(rb"#([\dA-F]{2})")
_LETTERS = dict(zip(b'"\\bnrtv', b'"\\\b\n\r\t\v', strict=True))


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


def _as_percent(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return f"%{error.object[error.start]:02X}", error.start + 1


codecs.register_error("nexturl-1252", _as_windows_1252)
codecs.register_error("nexturl-percent", _as_percent)


def decoded(data: bytes) -> str:
    r"""Read UTF-8, and any other byte as an editor would have saved it.

    >>> decoded(b"caf\xc3\xa9"), decoded(b"caf\xe9")
    ('café', 'café')
    """
    return data.decode("utf-8", "nexturl-1252")


def unescaped(text: str) -> str:
    r"""Undo the escapes of nginx, Apache, Varnish and Zeek. Bytes that are not UTF-8 are percent-encoded.

    >>> unescaped(r"/caf\xC3\xA9?q=\"\xE9\"")
    '/café?q="%E9"'
    """
    if "\\" not in text:
        return text
    return _BACKSLASHED.sub(_backslashed_byte, text.encode()).decode("utf-8", "nexturl-percent")


def unhashed(text: str) -> str:
    """Undo the escapes of HAProxy.

    >>> unhashed("/caf#C3#A9?q=#22")
    '/café?q="'
    """
    if "#" not in text:
        return text
    return _HASHED.sub(lambda match: bytes([int(match[1], 16)]), text.encode()).decode(
        "utf-8", "nexturl-percent"
    )


def _backslashed_byte(match: re.Match[bytes]) -> bytes:
    if match[2]:
        return chr(int(match[2], 16)).encode()
    return bytes([int(match[1], 16) if match[1] else _LETTERS[match[3][0]]])
