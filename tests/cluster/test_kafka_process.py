import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from fondaco.app.backends import open_database
from fondaco.core.settings import Settings
from tests import shapes
from tests.harness import eventually
from tests.services import PostgresServer, SeaweedServer, new_installation

pytestmark = pytest.mark.slow


def test_the_kafka_process_outlasts_an_outage_of_the_database(tmp_path):
    with ExitStack() as stack:
        stack.callback((postgres := PostgresServer()).remove)
        settings = Settings(data=tmp_path / "data", **new_installation(postgres, shapes.service(SeaweedServer)))
        for name in ("control", "inbox"):
            open_database(settings, name).close()
        reports, log = tmp_path / "reports", tmp_path / "log"
        outputs = {"stdout": stack.enter_context(reports.open("w")), "stderr": stack.enter_context(log.open("w"))}
        process = subprocess.Popen([sys.executable, "-m", "fondaco.app.kafka"], stdin=subprocess.PIPE, **outputs)
        stack.enter_context(process)
        stack.callback(process.kill)
        process.stdin.write(f"{settings.in_the_clear()}\n".encode())
        process.stdin.flush()
        eventually(reports.read_text, 60)

        postgres.stop()
        eventually(log.read_text)
        before = reports.read_text()
        postgres.start()
        eventually(lambda: reports.read_text() != before)

        process.stdin.close()
        assert process.wait(30) == 0
        assert {json.loads(line)["event"] for line in log.read_text().splitlines()} == {"database unavailable"}
