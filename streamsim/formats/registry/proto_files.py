"""Turns a registry's Protobuf schemas, as descriptors or as text, into one set of descriptors."""

import base64
import binascii
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from streamsim.errors import InputError
from streamsim.formats.registry.framed import SchemaText

COMPILE_SECONDS = 60
_WELL_KNOWN = re.compile(
    r"google/protobuf/"
    r"(any|api|descriptor|duration|empty|field_mask|source_context|struct|timestamp|type|wrappers)"
    r"\.proto"
)
Files = dict[str, FileDescriptorProto]


def link(texts: Sequence[SchemaText]) -> bytes:
    """Return a serialised set in which each file follows those that it imports."""
    files: Files = {}
    for name, text in texts:
        try:
            file = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
        except (binascii.Error, DecodeError, ValueError):
            file = _compile(text, files)
        file.name = name
        _add(file, files)
    definition = FileDescriptorSet(file=files.values()).SerializeToString()
    load(definition)
    return definition


def load(definition: bytes) -> FileDescriptor:
    """Return the last file of a set. Each set has its own pool, since versions share names."""
    pool = DescriptorPool()
    try:
        for file in FileDescriptorSet.FromString(definition).file:
            last: FileDescriptor = pool.AddSerializedFile(file.SerializeToString())
    except TypeError as error:
        raise InputError(str(error)) from None
    return last


def _add(file: FileDescriptorProto, files: Files) -> None:
    for name in file.dependency:
        if name not in files and (known := _WELL_KNOWN.fullmatch(name)):
            module = import_module(f"google.protobuf.{known[1]}_pb2")
            _add(FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb), files)
    if not files.keys() >= set(file.dependency):
        _leave_out_imports(file, files)
    files[file.name] = file


def _leave_out_imports(file: FileDescriptorProto, files: Files) -> None:
    """Serializers do not register Confluent's and Google's common types. Their fields go unread."""
    public = {file.dependency[index] for index in file.public_dependency}
    file.dependency[:] = [name for name in file.dependency if name in files]
    file.public_dependency[:] = [i for i, name in enumerate(file.dependency) if name in public]
    for part in ("weak_dependency", "extension", "service"):
        file.ClearField(part)
    for message in _messages(file.message_type):
        for field in message.field:
            if field.type_name.startswith((".confluent.", ".google.type.")):
                field.type = field.TYPE_INT32 if field.type == field.TYPE_ENUM else field.TYPE_BYTES
                field.ClearField("type_name")


def _messages(messages: Iterable[DescriptorProto]) -> Iterator[DescriptorProto]:
    for message in messages:
        yield message
        yield from _messages(message.nested_type)


def _compile(text: str, imports: Files) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "registered.proto").write_text(text, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        options = ["-I.", "--descriptor_set_in=in", "--descriptor_set_out=out", "registered.proto"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *options]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=COMPILE_SECONDS)
        except subprocess.TimeoutExpired:
            raise OSError(f"protoc took over {COMPILE_SECONDS} s") from None
        said = done.stderr.decode(errors="replace").strip()
        if done.returncode and "registered.proto" in said:
            raise InputError(said)
        if done.returncode:  # no fault of the schema's, so its records must wait
            raise OSError(f"protoc failed: {said[-500:]}")
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]
