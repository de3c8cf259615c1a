"""A row's system prompt, and the tools that it offers its model."""

from typing import Any

import msgspec

from webtraj.records.jsontext import json_or_text
from webtraj.records.model import Row

SCHEMAS_HEADING = "# Tool Schemas"


def system_prompt(row: Row) -> str | None:
    return next((message.text for message in row.messages if message.role.lower() == "system"), None)


def tools_of(extra: str) -> list[Any] | None:
    """The tools that a row lists beside its messages. The published rows have theirs in the system prompt."""
    return _listed(msgspec.json.decode(extra).get("tools"))


def tool_schemas(row: Row) -> dict[str, dict[str, Any]]:
    """Each tool's `{name, description, parameters}` by name, from the system prompt or the row's `tools`."""
    _, heading, listed = (system_prompt(row) or "").rpartition(SCHEMAS_HEADING)
    tools = (_listed(listed) if heading else tools_of(row.extra)) or []
    schemas = (tool.get("function", tool) for tool in tools if isinstance(tool, dict))
    return {
        schema["name"]: schema for schema in schemas if isinstance(schema, dict) and isinstance(schema.get("name"), str)
    }


def _listed(tools: Any) -> list[Any] | None:
    tools = json_or_text(tools) if isinstance(tools, str) else tools
    return tools if isinstance(tools, list) and tools else None
