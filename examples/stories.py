"""Generated word problems. A small model's responses to them differ far more than to chains."""

import json
import random
from pathlib import Path

NAMES = ["Ada", "Bo", "Carla", "Dev", "Elif", "Finn", "Gita", "Hugo"]
THINGS = ["shells", "stamps", "plums", "cards", "buttons", "candles", "beads", "nuts"]
INSTRUCTION = 'Solve it in one short step, then write "The answer is:" and the number.'


def story(generator: random.Random) -> tuple[str, int]:
    """A question and its answer."""
    name, things = generator.choice(NAMES), generator.choice(THINGS)
    a, b = generator.randint(3, 12), generator.randint(2, 6)
    kinds = [
        (f"{name} finds {a} {things}, and later {b} more. How many does {name} find?", a + b),
        (f"One bowl has {a} {things}, and another has {b}. How many are in both?", a + b),
        (f"{name} owns {a + b} {things} and loses {b}. How many {things} remain?", a),
        (f"A drawer holds {a + b} {things}. {name} removes {a}. How many stay in it?", b),
        (f"{name} fills {b} bags with {a} {things} each. How many {things} is that?", a * b),
        (f"{name} makes {a} {things} a day. How many does {name} make in {b} days?", a * b),
        (f"{name} sorts {a * b} {things} into {b} equal piles. How many are in one pile?", a),
        (f"{name} has {a} {things}, wins {b} and gives 2 away. How many are left?", a + b - 2),
    ]
    return generator.choice(kinds)


def write_stories(file: Path, count: int) -> None:
    """No question comes twice."""
    generator = random.Random(1)
    answers: dict[str, int] = {}
    while len(answers) < count:
        question, answer = story(generator)
        answers[question] = answer
    rows = ({"prompt": f"{text} {INSTRUCTION}", "answer": value} for text, value in answers.items())
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
