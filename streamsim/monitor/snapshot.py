"""The stored form of a monitor: a header, MessagePack, and then its arrays' bytes.

Reading one runs no code from it. See the manual's page on the monitor for the layout.
"""

import math
import struct
import zlib
from typing import Any

import msgspec
import numpy as np

from streamsim.errors import InputError

FORMAT_VERSION = 1

_MAGIC = b"streamsim\0"
_HEADER = struct.Struct("<10sHI")  # magic, version, CRC-32 of all that follows
_TABLE_SIZE = struct.Struct("<Q")
_ARRAY = 1  # a MessagePack extension that holds an array's type, shape and offset


def encode(state: dict[str, Any]) -> bytes:
    blocks: list[Any] = []
    size = 0

    def place(array: Any) -> msgspec.msgpack.Ext:
        nonlocal size
        label = np.lib.format.dtype_to_descr(array.dtype), array.shape, size
        blocks.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
        size += array.nbytes
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(label))

    table = msgspec.msgpack.encode(state, enc_hook=place)
    checksum = 0
    blocks[:0] = [_TABLE_SIZE.pack(len(table)), table]
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    return b"".join([_HEADER.pack(_MAGIC, FORMAT_VERSION, checksum), *blocks])


def decode(snapshot: bytes) -> dict[str, Any]:
    data = memoryview(snapshot)
    if len(data) < _HEADER.size + _TABLE_SIZE.size or data[: len(_MAGIC)] != _MAGIC:
        raise InputError("this is not a streamsim snapshot, or it is damaged")
    _, version, checksum = _HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise InputError(
            f"this snapshot has format {version}, and this release reads {FORMAT_VERSION}: "
            "it is damaged, or streamsim needs an upgrade"
        )
    body = data[_HEADER.size :]
    if zlib.crc32(body) != checksum:
        raise InputError("this snapshot is damaged: its checksum does not match")

    table_end = _TABLE_SIZE.size + _TABLE_SIZE.unpack_from(body)[0]

    def fetch(code: int, label: memoryview) -> Any:
        fields, shape, offset = msgspec.msgpack.decode(label)
        dtype = np.dtype(fields if isinstance(fields, str) else [tuple(field) for field in fields])
        return np.frombuffer(body, dtype, math.prod(shape), table_end + offset).reshape(shape)

    state: dict[str, Any] = msgspec.msgpack.decode(
        body[_TABLE_SIZE.size : table_end], ext_hook=fetch
    )
    return state
