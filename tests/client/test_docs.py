import re
import subprocess
import sys
from pathlib import Path


def test_the_examples_in_the_reference_run(owner, monkeypatch):
    monkeypatch.setenv("FONDACO_URL", owner.url)
    monkeypatch.setenv("FONDACO_TOKEN", owner.token)
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/sdk.md").read_text(), re.DOTALL)
    assert examples
    subprocess.run([sys.executable, "-c", "\n".join(examples)], check=True, timeout=120)
