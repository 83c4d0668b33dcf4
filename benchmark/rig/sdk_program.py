"""The SDK and nothing else, as a program: `python sdk_program.py SETUP.json`. It runs one turn.

SETUP holds `prompt`, `options` for the SDK, and `mcp_tools` in the Messages API's form.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk


async def _unused(_arguments: object) -> dict[str, Any]:
    return {"content": []}


async def main(setup: dict[str, Any]) -> None:
    tools = [sdk.tool(t["name"], t["description"], t["input_schema"])(_unused) for t in setup["mcp_tools"]]
    servers: Any = {"flower": sdk.create_sdk_mcp_server("flower", tools=tools)} if tools else {}
    options = sdk.ClaudeAgentOptions(
        **setup["options"], allowed_tools=["Bash"], setting_sources=[], mcp_servers=servers
    )
    async with sdk.ClaudeSDKClient(options) as client:
        await client.query(setup["prompt"])
        async for _ in client.receive_response():
            pass


if __name__ == "__main__":
    asyncio.run(main(json.loads(Path(sys.argv[1]).read_text())))
