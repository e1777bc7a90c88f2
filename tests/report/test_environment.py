import sys

import talker
from driver import PACKAGE, call, write_rows

SOURCE = """
import rollmark
class Game(rollmark.Environment):
    def reset(self, secret, **row):
        self.secret = secret
    def respond(self, text):
        if self.secret == 0:
            open(__file__ + ".absent")
        if str(self.secret) in text:
            return rollmark.Step(reward=1.0, done=True)
        return rollmark.Step(reply="No.", reward=-0.25)
"""


def test_an_episode_shows_its_turns_rewards_and_failure_but_no_folder(tmp_path, out, view):
    source = tmp_path / "secret folder" / "game.py"
    source.parent.mkdir()
    source.write_text(SOURCE)
    rows = [{"prompt": "Guess.", "secret": secret} for secret in [5, 0]]
    line = [sys.executable, "-m", "rollmark", "run", write_rows(tmp_path / "rows.jsonl", rows)]
    line += ["--model", talker.save(tmp_path / "model", "Is it 3?", "Is it 5?")]
    call([*line, "--env", f"{source}:Game", "--n", "1", "--out", out], status=1, env=PACKAGE)
    assert str(source) in (out / "rollouts.jsonl").read_text()
    page = (out / "report.html").read_text()
    assert str(tmp_path.parent) not in page and "secret folder" not in page
    report = view(out / "report.html")
    assert [row[1] for row in report.table("Failures by cause")] == ["1"]
    assert report.text("header p").startswith("model · ")
    report.show("Rollouts")
    assert report.texts(".turn .text") == ["Guess.", "Is it 3?", "No.", "Is it 5?"]
    assert report.table_after("The environment's rewards") == [["0", "-0.250"], ["1", "1.000"]]
    report.choose("Show", "failed")
    assert "'game.py.absent'" in report.text("article")
    report.assert_every_tab_fits_a_phone()
