"""An installed Fondaco does the main job outside the checkout, with nothing else on the PATH."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import eventually, shared

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_the_constraints_hold_versions_alone():
    for line in (ROOT / "constraints.txt").read_text().splitlines():
        assert re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]*)?", line)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(tmp_path, source):
    events = shared("json/github_webhooks.ndjson")
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    scripts = tmp_path / "venv" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run(*pip, "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)

    # With an empty home, a download such as a DuckDB extension would leave a trace there.
    (home := tmp_path / "home").mkdir()
    environment = {"PATH": str(scripts), "HOME": str(home), "XDG_STATE_HOME": str(tmp_path / "state")}
    options = {"cwd": tmp_path, "env": environment}
    with (log := tmp_path / "log").open("w") as output:
        server = subprocess.Popen(["fondaco", "serve", "--port", "0"], stdout=output, stderr=output, **options)
    try:
        eventually(lambda: '"ready"' in log.read_text() or server.poll() is not None, 120)
        eventually(lambda: subprocess.run(["fondaco", "whoami"], **options).returncode == 0)
        run("fondaco", "send", "github.webhooks", events, **options)
        query = (
            "SELECT count(*) FROM github.webhooks__raw WHERE json_valid(payload) AND _ingested_at::DATE > '2020-01-01'"
        )
        answer = json.loads(run("fondaco", "sql", query, "--json", **options))
    finally:
        server.terminate()
        server.wait()
    assert answer["rows"] == [[len(events.read_bytes().splitlines())]]
    assert not any(home.iterdir())
