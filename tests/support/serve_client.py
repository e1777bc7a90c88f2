"""Starts `rollmark serve`, and talks to it."""

import http.client
import json
import os
import subprocess

from driver import command
from prometheus_client.parser import text_string_to_metric_families


class Served:
    def __init__(self, env=None, **options):
        self.process = subprocess.Popen(
            command("serve", port=0, **options),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | (env or {}),
        )
        self.announcement = self.process.stdout.readline()
        assert self.announcement, self.process.stderr.read()
        self.port = int(self.announcement.rsplit(":", 1)[1])

    def send(self, path, body=None, **headers):
        """Returns the connection, without waiting for the reply."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        text = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, text, headers)
        return connection

    def ask(self, path, body=None, status=200, **headers):
        return reply_of(self.send(path, body, **headers), status)

    def refusal(self, path, body, status, **headers):
        return self.ask(path, body, status, **headers)["error"]["message"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.ask("/metrics"))
        samples = [sample for family in families for sample in family.samples]
        wanted = [s for s in samples if s.name == name and s.labels.items() >= labels.items()]
        return sum(sample.value for sample in wanted)

    def close(self):
        """Returns all that it printed."""
        self.process.kill()
        return self.announcement + "".join(self.process.communicate())


def reply_of(connection, status=200):
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    assert response.status == status, text
    return json.loads(text) if response.headers["Content-Type"] == "application/json" else text
