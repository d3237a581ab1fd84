"""An answer of JSON Lines, sent as it is read."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from litestar.types import Send

from . import responses

MEDIA_TYPE = "application/x-ndjson"


async def stream(chunks: AsyncGenerator[bytes], send: Send) -> None:
    headers = [(b"content-type", MEDIA_TYPE.encode()), (b"cache-control", b"no-store")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
    except Exception as error:
        # The answer is left unfinished, so that the connection breaks and a part never passes for the whole.
        responses.as_refusal(error)
        return
    await send({"type": "http.response.body", "body": b"", "more_body": False})
