"""What the model gets of an MCP tool's result."""

import shutil
from types import SimpleNamespace

import pytest
from mcp_types import CallToolResult

from deskmate.mcp.client import mcp_tools
from deskmate.mcp.results import as_text
from deskmate.mcp.settings import McpServerSettings


def said(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("content", "structured", "expected"),
    [
        ([said("Found 2 rooms.")], {"rooms": ["Oak", "Ash"]}, 'Found 2 rooms.\n{"rooms": ["Oak", "Ash"]}'),
        ([], {"free": 0}, '{"free": 0}'),
        ([said('{\n"free": 0}')], {"free": 0}, '{\n"free": 0}'),
        ([said("12")], {"result": "12"}, "12"),
        ([said("Oak"), said("Ash")], {"result": ["Oak", "Ash"]}, "Oak\nAsh"),
        (
            [{"type": "resource", "resource": {"uri": "a://plan", "mimeType": "application/pdf", "blob": "JVBE"}}],
            None,
            "(The file a://plan, which I cannot read.)",
        ),
    ],
)
def test_each_part_is_given_once(content, structured, expected):
    assert as_text(CallToolResult.model_validate({"content": content, "structuredContent": structured})) == expected


@pytest.mark.slow
async def test_the_official_reference_server(monkeypatch):
    if not (program := shutil.which("mcp-server-everything")):
        pytest.skip("needs the MCP reference server: see infra/npm-requirements.txt")
    monkeypatch.setattr("deskmate.mcp.client.CONNECT_SECONDS", 120)  # Starting Node is slow on a busy machine.
    names = ["get-resource-reference", "get-resource-links", "get-structured-content", "get-tiny-image"]
    settings = McpServerSettings(command=[program, "stdio"], tools={name: {"reads": True} for name in names})

    async def text_of(tool, **arguments):
        return (await tool.function(SimpleNamespace(), **arguments)).text

    async with mcp_tools({"everything": settings}) as (resource, links, weather, image):
        assert "Resource 7: This is a plaintext resource" in await text_of(resource, resourceId=7)
        assert "Resource 1: This is a base64 blob" in await text_of(resource, resourceType="Blob")
        assert "Text Resource 2 (Resource 2: plaintext resource): demo://" in await text_of(links, count=2)
        assert (await text_of(weather, location="New York")).count("Cloudy") == 1
        assert "A file of type image/png" in await text_of(image)
