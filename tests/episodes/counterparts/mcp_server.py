"""A server of the official package. With a port, it speaks HTTP."""

import os
import sys
import time

from mcp.server.fastmcp import FastMCP

port = int(sys.argv[-1]) if sys.argv[-1].isdigit() else 0
server = FastMCP("notes", port=port or 8000, json_response="--json" in sys.argv)
notes = []


@server.tool()
def note(text: str) -> str:
    """Keeps a note, and says how many there are."""
    notes.append(text)
    return f"{len(notes)} notes"


@server.tool()
def divide(a: int, b: int) -> float:
    """Divides."""
    return a / b


@server.tool()
def misbehave(how: str) -> str:
    """Ends its process, or takes long."""
    os._exit(3) if how == "exit" else time.sleep(2)
    return "late"


server.run("streamable-http" if port else "stdio")
