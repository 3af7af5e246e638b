"""Runs `assay serve` for a test, which talks to that server alone."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass

from oracle import ASSAY


@dataclass
class Server:
    url: str
    port: int
    token: str

    def ask(self, target, method="GET", **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()

    def rows(self, start, end):
        status, body = self.ask(f"/timeline?token={self.token}&from={start}&to={end}")
        assert status == 200, body
        return json.loads(body)


@contextmanager
def served(*arguments):
    command = [ASSAY, "serve", "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(**json.loads(process.stdout.readline()))
        finally:
            process.terminate()
