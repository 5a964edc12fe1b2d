"""The OpenAPI document as one page, with no script and nothing to load."""

import json
from html import escape
from typing import Any

_STYLE = """
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
details { border-top: 1px solid #8884; padding: .4rem 0 }
summary { cursor: pointer }
summary code { font-weight: 600; margin-right: .5rem }
td { padding: 0 1.5rem 0 0; vertical-align: top }
h4 { margin: .6rem 0 .2rem }
"""
_INTRODUCTION = """
<p>Send JSON with <code>Authorization: Bearer TOKEN</code>. Fields marked * are required.
An error is <code>{"error": {"code", "message"}}</code>. There are also
<code>GET /v1/events</code>, <code>/metrics</code>, <code>/schema/openapi.json</code>,
and MCP at <code>/mcp</code>.</p>
"""


def page(document: dict[str, Any]) -> str:
    schemas = document["components"]["schemas"]
    parts = [
        f"<h1>Bethink {escape(document['info']['version'])}</h1>",
        _INTRODUCTION,
        "<h2>Operations</h2>",
    ]

    def fields_in(content: dict[str, Any]) -> str:
        schema = content["content"]["application/json"]["schema"]
        return _fields(schemas.get(schema.get("$ref", "").rpartition("/")[2], schema))

    for path, post in (
        (path, item["post"]) for path, item in document["paths"].items() if "post" in item
    ):
        parts.append(
            f"<details><summary><code>POST {escape(path)}</code>"
            f" {escape(post['summary'])}</summary>"
            f"<p>{escape(post['description'])}</p><h4>Request</h4>{fields_in(post['requestBody'])}"
            f"<h4>Result</h4>{fields_in(post['responses']['200'])}</details>"
        )

    parts.append("<h2>Types</h2>")
    parts += [
        f'<details><summary><code>{escape(name)}</code></summary><div id="{escape(name)}">'
        f"{_fields(schema)}</div></details>"
        for name, schema in sorted(schemas.items())
    ]

    head = f'<meta charset="utf-8"><title>Bethink API</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>'


def _fields(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    rows = [
        f"<tr><td><code>{escape(name)}</code>{'*' if name in required else ''}</td>"
        f"<td>{_type(field)}</td><td>{_default(field)}</td></tr>"
        for name, field in schema.get("properties", {}).items()
    ]
    return f"<table>{''.join(rows)}</table>" if rows else f"<p>{_type(schema)}</p>"


def _type(schema: dict[str, Any]) -> str:
    if name := escape(schema.get("$ref", "").rpartition("/")[2]):
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return escape(" | ".join(map(json.dumps, schema["enum"])))
    if isinstance(schema.get("items"), dict):
        return f"list of {_type(schema['items'])}"

    return escape(str(schema.get("type", "any")))


def _default(schema: dict[str, Any]) -> str:
    is_telling = schema.get("default") not in (None, [], {})
    return f"default {escape(json.dumps(schema['default']))}" if is_telling else ""
