"""MCP messages written out, for what the SDK's client would hide or never send."""


def envelope(generation):
    if generation == "legacy":
        return {}
    meta = {"io.modelcontextprotocol/protocolVersion": generation, "io.modelcontextprotocol/clientCapabilities": {}}
    return {"_meta": meta}


def request(id, method, /, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(id, name, /, **arguments):
    return request(id, "tools/call", name=name, arguments=arguments)


def initialize(version="2025-06-18"):
    return request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo={"name": "t", "version": "1"})


def headers_for(message, generation="legacy"):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    if generation != "legacy":
        headers |= {"MCP-Protocol-Version": generation, "Mcp-Method": message["method"]}
    return headers
