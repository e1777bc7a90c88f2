"""An OpenEnv server with one session. Its first argument says how actions are given."""

import sys

import uvicorn
from fastmcp import FastMCP
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation


class Say(Action):
    message: str


class Move(Action):
    number: int


class Hint(Observation):
    text: str


class Game(Environment):
    state = State()

    def reset(self, seed=None, secret=0, **_):
        self.secret = secret
        return Hint(text=f"Seed {seed}.")

    def step(self, action, **_):
        guess = action.message if isinstance(action, Say) else str(action.number)
        if self.secret < 0:
            raise RuntimeError("The board is on fire.")
        is_right = str(self.secret) in guess
        return Hint(text="Yes." if is_right else "No.", reward=float(is_right), done=is_right)


class Tools(MCPEnvironment):
    state = State()

    def __init__(self):
        tools = FastMCP("tools")

        @tools.tool
        def double(number: int) -> int:
            """Doubles."""
            return 2 * number

        super().__init__(tools)

    def reset(self, **_):
        return Observation()

    def _step_impl(self, action, **_):
        return Observation()


KINDS = {
    "text": (Game, Say, Hint),
    "fields": (Game, Move, Hint),
    "tools": (Tools, CallToolAction, CallToolObservation),
}
app = create_fastapi_app(*KINDS[sys.argv[1]])
uvicorn.run(app, port=int(sys.argv[-1]), ws_ping_interval=1, ws_ping_timeout=3, log_level="warning")
