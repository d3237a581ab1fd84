"""REST, server-sent events and OpenAPI, on Litestar."""
