"""An HTTP tool: a guessing game with state and rewards. docs/tools.md gives the protocol.

python3 examples/tool_server.py 8123
rollmark run examples/guessing.jsonl --tool http://127.0.0.1:8123 --reward tool ...
"""

import json
import sys
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SCHEMA = {
    "type": "function",
    "function": {
        "name": "guess",
        "description": "Says whether the secret number is higher or lower than a guess.",
        "parameters": {
            "type": "object",
            "properties": {"number": {"type": "integer", "description": "The guess."}},
            "required": ["number"],
        },
    },
}


@dataclass
class Game:
    secret: int
    is_won: bool = False

    def guess(self, number: int) -> dict[str, Any]:
        if number == self.secret:
            self.is_won = True
            return {"text": "Right."}
        return {"text": "Higher." if number < self.secret else "Lower.", "reward": -0.1}


games: dict[str, Game] = {}


def answer(route: str, request: dict[str, Any]) -> dict[str, Any]:
    instance = request["instance"]
    if route == "/create":
        games[instance] = Game(request["kwargs"]["secret"])
    elif route == "/call":
        return games[instance].guess(request["arguments"]["number"])
    elif route == "/reward":
        return {"reward": 1 if games[instance].is_won else 0}
    elif route == "/release":
        games.pop(instance, None)
    else:
        raise KeyError(route)
    return {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(200 if self.path == "/schema" else 404, SCHEMA)

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(200, answer(self.path, request))
        except (KeyError, TypeError, ValueError) as error:
            self.reply(400, {"error": repr(error)})

    def reply(self, status: int, fields: dict[str, Any]) -> None:
        body = json.dumps(fields).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    # Hundreds of rollouts may connect at once.
    request_queue_size = 1024


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8123), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
