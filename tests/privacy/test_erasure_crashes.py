import os
import subprocess
import sys

import pytest

from fondaco import Client
from fondaco.privacy.erasure.running import Runner
from tests import shapes
from tests.privacy.remains import remains

DYING = """
import os, pathlib, pkgutil, sys, time
from tests.harness import Node
setattr(pkgutil.resolve_name(sys.argv[2]), sys.argv[3], lambda *_: os.kill(os.getpid(), 9))
Node(pathlib.Path(sys.argv[1]))
time.sleep(30)
"""
MOMENTS = [
    ("fondaco.tables.rewriting", "mend_log"),
    ("fondaco.transformer.filler:Filler", "forget"),
    ("fondaco.tables.heads", "publish"),
]


@pytest.mark.slow
def test_an_erasure_goes_on_after_kills(start_node, monkeypatch, request):
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", lambda *_: None)
        node = start_node()
        owner = node.operator
        orders = owner.stream()
        for n in range(2):
            owner.send(orders, [{"n": n, "email": "marker@example.org"}, {"n": n, "email": "bob@example.org"}])
            owner.call("POST", f"/streams/{orders}/flush", params={"typed": True})
        owner.sql(f"CREATE TABLE a.copy AS SELECT n, email FROM {orders}")
        erasure = owner.call("POST", "/erasures", {"people": [{"identifiers": [{"value": "marker@example.org"}]}]})
        node.stop()
    assert not [each for each in remains(node.data, "marker") if "control" in each]
    variables = os.environ | {"SHAPE": ""} | shapes.as_variables(shapes.settings_for(node.data))
    for moment in MOMENTS:
        command = [sys.executable, "-c", DYING, node.data, *moment]
        ended = subprocess.run(command, cwd=request.config.rootpath, env=variables, capture_output=True, check=False)
        assert ended.returncode == -9

    owner = start_node().operator
    with Client(owner.url, owner.token) as client:
        assert [each.rows for each in client.erasures.wait(erasure["id"]).tables] == [2, 2]
    assert remains(node.data, "marker") == []
    for table in (orders, "a.copy", f"{orders} AT (VERSION => 1)", "a.copy AT (VERSION => 0)"):
        assert owner.sql(f"SELECT n, email FROM {table} ORDER BY n") == [[0, "bob@example.org"], [1, "bob@example.org"]]
