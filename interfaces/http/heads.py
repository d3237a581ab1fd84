"""Bounds a request's line and headers. uvicorn's httptools protocol keeps any amount, before a token is checked."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...domain import limits


class BoundedHeads(HttpToolsProtocol):
    _kept = 0
    """Bytes since the parser last handed anything on, which covers the trailers of a chunked body too."""

    def data_received(self, data: bytes) -> None:
        self._kept += len(data)
        super().data_received(data)
        if self._kept > limits.REQUEST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {limits.REQUEST_HEAD_BYTES // limits.KIB} KiB.")

    def on_headers_complete(self) -> None:
        self._kept = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)
