"""A webhook receiver that checks each signature and prints each message once."""

import base64
import hmac
import json
import os
import sys
import time

from aiohttp import web

SECRET = os.environ["FLEET_SECRET"]
KEY = base64.b64decode(SECRET[6:] + "==") if SECRET.startswith("whsec_") else SECRET.encode()
seen: set[str] = set()


async def receive(request: web.Request) -> web.Response:
    body = await request.read()
    identity, sent, given = (
        request.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
    )
    digest = hmac.digest(KEY, f"{identity}.{sent}.".encode() + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    signed = any(hmac.compare_digest(each, expected) for each in given.encode().split())
    if not signed or abs(time.time() - int(sent)) > 300:
        raise web.HTTPUnauthorized

    # Delivery is at least once, and a restart may group the same events differently.
    message = json.loads(body)
    if new := {event["id"] for event in message["events"]} - seen:
        seen.update(new)
        print("ALERT" if message["status"] == "firing" else "OVER", message["summary"], flush=True)
    return web.Response()


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/alerts", receive)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8766, print=None)
