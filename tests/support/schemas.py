"""Protobuf classes from text, compiled with no code of ours."""

import tempfile
from importlib.resources import files
from pathlib import Path

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc


def proto_classes(**texts):
    """Each keyword is a file's name, without `.proto`. Return the classes by their full names."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, f"{name}.proto").write_text(text)
        out, known = Path(folder, "out"), files("grpc_tools") / "_proto"
        options = [f"-I{folder}", f"-I{known}", "--include_imports", f"--descriptor_set_out={out}"]
        assert protoc.main(["protoc", *options, *(f"{name}.proto" for name in texts)]) == 0
        return message_factory.GetMessages(FileDescriptorSet.FromString(out.read_bytes()).file)
