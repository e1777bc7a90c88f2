"""A small game, for `--env examples/guess_game.py:Guess`. train_game.py trains a model on it."""

import re
from typing import Any

import rollmark

RULES = "I am thinking of 1, 2 or 3. Guess it. Say only the number."


class Guess(rollmark.Environment):
    """The player guesses a number, and is told if it is higher or lower. Early wins earn more."""

    def reset(self, secret: int = 2, **row: Any) -> None:
        self.secret = secret
        self.prize = 1.0

    def respond(self, text: str) -> rollmark.Step:
        guesses = set(re.findall(r"\d+", text))
        if len(guesses) != 1:
            return rollmark.Step(reply="Say one number.")
        guess = int(guesses.pop())
        if guess == self.secret:
            return rollmark.Step(reward=self.prize, done=True)
        self.prize -= 0.2
        return rollmark.Step(reply="Higher." if guess < self.secret else "Lower.")
