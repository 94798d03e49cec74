"""What an MCP tool returned, as text for the model."""

import base64
import json
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import mcp_types


def as_text(result: "mcp_types.CallToolResult") -> str:
    parts = [_part(part) for part in result.content]
    structured = result.structured_content
    if structured not in (None, {}) and not _is_repeated(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(filter(str.strip, parts))


def _part(part: "mcp_types.ContentBlock") -> str:
    if part.type == "text":
        return part.text
    if part.type == "resource":
        return _resource(part.resource)
    if part.type == "resource_link":
        about = f" ({part.description})" if part.description else ""
        return f"{part.title or part.name}{about}: {part.uri}"
    return f"(A file of type {part.mime_type}, which I cannot read.)"


def _resource(resource: "mcp_types.TextResourceContents | mcp_types.BlobResourceContents") -> str:
    from mcp_types import TextResourceContents

    if isinstance(resource, TextResourceContents):
        return resource.text
    kind = (resource.mime_type or "").partition(";")[0].lower()
    if kind.startswith("text/") or kind.endswith(("json", "/xml", "+xml", "yaml")):
        with suppress(ValueError):
            return base64.b64decode(resource.blob).decode("utf-8-sig")
    return f"(The file {resource.uri}, which I cannot read.)"


def _is_repeated(structured: object, texts: list[str]) -> bool:
    """Servers should send it as text too. Their SDKs wrap a plain value or a list in an object, under "result"."""
    values = [*map(_parsed, texts)]
    said = [*texts, *values, texts, values]
    return any(structured in (value, {"result": value}) for value in said)


def _parsed(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
