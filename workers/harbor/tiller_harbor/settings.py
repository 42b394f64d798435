"""Harbor's choice of model and of servers, in Tiller's words."""

import tomllib
from copy import deepcopy
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec, ProviderAccess, ResolvedModelConnection
from harbor.models.model_api_format import ModelApiFormat
from harbor.models.task.config import MCPServerConfig

# Harbor names providers as LiteLLM does. These have another id in Tiller's catalog.
PROVIDERS = {
    "dashscope": "qwen",
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "moonshot": "kimi",
    "nvidia_nim": "nvidia",
    "together_ai": "together",
    "vercel_ai_gateway": "vercel",
    "volcengine": "doubao",
    "zai": "zhipu",
}
WIRES = {
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "chat",
    ModelApiFormat.OPENAI_RESPONSES: "responses",
    ModelApiFormat.ANTHROPIC_MESSAGES: "anthropic",
    ModelApiFormat.GOOGLE_GENERATE_CONTENT: "gemini",
    ModelApiFormat.BEDROCK_CONVERSE: "bedrock",
}
# These vendors' own clients add the version to a base URL. Tiller's base URLs include it.
VERSIONS = {"anthropic": "/v1", "gemini": "/v1beta", "google": "/v1beta"}
# The variables that Harbor finds for a cloud, and the setting of a provider that each stands for.
CLOUD_SETTINGS = {"AWS_DEFAULT_REGION": "region", "AWS_REGION": "region", "AZURE_RESOURCE_NAME": "project"}

CONNECTION = ModelConnectionSpec(
    agent_provider_access=ProviderAccess(["TILLER_API_KEY"]),
    supported_api_formats=list(WIRES),
)


def route(model_name: str, is_whole_name: bool) -> tuple[str, str]:
    """Tiller's provider and model. A name with no provider in it belongs to the server at `--base-url`."""
    provider, slash, model = model_name.partition("/")
    if is_whole_name or not slash:
        return "endpoint", model_name
    return PROVIDERS.get(provider, provider), model


def config(own: Path | dict[str, Any] | None, provider: str, connection: ResolvedModelConnection) -> dict[str, Any]:
    """The person's own `config.toml`, with what Harbor's flags say of the provider laid over it."""
    settings = tomllib.loads(own.read_text("utf-8-sig")) if isinstance(own, Path) else deepcopy(own or {})
    entry = {field: connection.env[name] for name, field in CLOUD_SETTINGS.items() if name in connection.env}
    if connection.model_api_format:
        entry["protocol"] = WIRES[connection.model_api_format]
    if url := connection.user_supplied_base_url:
        version = VERSIONS.get(entry.get("protocol", provider), "")
        entry["base_url"] = url.rstrip("/").removesuffix(version) + version
    if entry:
        settings.setdefault("providers", {}).setdefault(provider, {}).update(entry)
    return settings


def mcp_servers(servers: list[MCPServerConfig]) -> dict[str, Any]:
    """The content of `mcp.json`."""

    def entry(server: MCPServerConfig) -> dict[str, Any]:
        if server.transport == "stdio":
            return {"command": server.command, "args": server.args}
        return {"type": "sse" if server.transport == "sse" else "http", "url": server.url}

    return {"mcpServers": {server.name: entry(server) for server in servers}}
