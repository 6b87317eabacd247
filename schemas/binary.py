"""Avro's two variable-length types, for the encoders that must be faster than fastavro."""


def _varint(number: int) -> bytes:
    rest = (number << 1) ^ (number >> 63)
    groups = bytearray()
    while rest > 0x7F:
        groups.append(rest & 0x7F | 0x80)
        rest >>= 7
    groups.append(rest)
    return bytes(groups)


_SMALL = [_varint(number) for number in range(4096)]


def long(number: int) -> bytes:
    """
    >>> [long(n).hex() for n in (0, -1, 1, 64, -(2**63))]
    ['00', '01', '02', '8001', 'ffffffffffffffffff01']
    """
    return _SMALL[number] if 0 <= number < 4096 else _varint(number)


def string(text: str) -> bytes:
    data = text.encode()
    size = len(data)
    return (_SMALL[size] if size < 4096 else _varint(size)) + data
