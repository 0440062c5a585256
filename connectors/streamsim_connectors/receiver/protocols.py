"""What each protocol's clients send, and the answers that they understand."""

from dataclasses import dataclass

from aiohttp import web
from google.rpc.status_pb2 import Status

from streamsim.formats.codec import FormatSpec
from streamsim.formats.influx import PER_SECOND

PROTOBUF, JSON = "application/x-protobuf", "application/json"
_INFLUX_CODES = {
    401: "unauthorized",
    403: "forbidden",
    413: "request too large",
    503: "unavailable",
}


@dataclass
class Refusal(Exception):
    """Every protocol's clients try again after a 503, and give a request up after a 400."""

    status: int
    cause: str


class Protocol:
    """Our own: a standard record, or an array of them."""

    path = "/v1/points"
    formats: tuple[str, ...] = ("json",)
    encodings: tuple[str, ...] = ("identity", "gzip", "deflate")  # which the server unpacks

    def format_of(self, request: web.Request) -> FormatSpec:
        return self.formats[0]

    def success(self, request: web.Request) -> web.Response:
        return web.Response(status=204)

    def failure(self, request: web.Request, refusal: Refusal) -> web.Response:
        return web.Response(status=refusal.status, text=f"{refusal.cause}\n")


class RemoteWrite(Protocol):
    path, formats = "/api/v1/write", ("prometheus",)
    encodings = ("snappy", "identity")  # the codec unpacks it, whatever the header says

    def format_of(self, request: web.Request) -> FormatSpec:
        # Version 2 would read as an empty request. A 415 tells its sender to fall back.
        if "write.v2" in request.headers.get("Content-Type", ""):
            raise Refusal(415, "send remote write 1.0: `protobuf_message: prometheus.WriteRequest`")
        return super().format_of(request)


class Otlp(Protocol):
    path, formats = "/v1/metrics", ("otlp", "otlp_json")

    def format_of(self, request: web.Request) -> FormatSpec:
        if request.content_type not in (PROTOBUF, JSON):
            raise Refusal(415, f"the Content-Type must be {PROTOBUF} or {JSON}")
        return "otlp_json" if request.content_type == JSON else "otlp"

    def success(self, request: web.Request) -> web.Response:
        body = b"{}" if request.content_type == JSON else b""
        return web.Response(body=body, content_type=request.content_type)

    def failure(self, request: web.Request, refusal: Refusal) -> web.Response:
        if request.content_type == JSON:
            return web.json_response({"message": refusal.cause}, status=refusal.status)
        body = Status(message=refusal.cause).SerializeToString()
        return web.Response(status=refusal.status, body=body, content_type=PROTOBUF)


class Influx(Protocol):
    path, formats = "/api/v2/write", ("influx",)

    def format_of(self, request: web.Request) -> FormatSpec:
        if (precision := request.query.get("precision") or "ns") not in PER_SECOND:
            raise Refusal(400, f"`precision` must be one of {', '.join(PER_SECOND)}")
        return {"name": "influx", "precision": precision}

    def failure(self, request: web.Request, refusal: Refusal) -> web.Response:
        body = {"code": _INFLUX_CODES.get(refusal.status, "invalid"), "message": refusal.cause}
        return web.json_response(body, status=refusal.status)


PROTOCOLS = RemoteWrite(), Otlp(), Influx(), Protocol()


def remedy(form: str) -> str:
    """Say where a body in this format belongs."""
    path = next((each.path for each in PROTOCOLS if form in each.formats), None)
    return f"send it to {path}, with its own Content-Type" if path else "send line protocol"
