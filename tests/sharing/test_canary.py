import io

import pyarrow.parquet as pq
import pytest

from tests.governed.canary import MASKED, derive, plant
from tests.sharing.conftest import Sharer, fetch


def everything_offered(user, wanted=lambda _table: True):
    """Each answer, and each file's bytes, values and statistics."""
    sharer = Sharer(user.url, user.token)
    for share in sharer.http.get("/shares").json()["items"]:
        for table in filter(wanted, sharer.http.get(f"/shares/{share['name']}/all-tables").json()["items"]):
            for line in sharer.lines("{share}.{schema}.{name}".format(**table)):
                yield str(line)
                if "file" in line:
                    file = pq.ParquetFile(io.BytesIO(content := fetch(line["file"]["url"]).content))
                    yield str((content, file.metadata.to_dict(), file.metadata.metadata, file.read().to_pylist()))


@pytest.mark.slow
def test_no_marker_is_in_any_value_footer_or_statistic(owner, stranger):
    stream, readers = plant(owner, stranger, "hash")
    said = {name: " ".join(everything_offered(reader.user)) for name, reader in readers.items()}
    for name, reader in readers.items():
        assert not [marker for marker in reader.forbidden if marker in said[name]], name
    assert all("Oslo" in said[name] for name in ("owner", "reader", "filtered", "narrow"))
    assert MASKED in said["cleared but limited"]

    *_, (_, guest) = derive(owner, stranger, stream)
    derived = " ".join(everything_offered(guest, lambda table: table["name"].endswith(("view", "table"))))
    assert "Oslo" in derived
    assert MASKED not in derived


def test_what_a_scan_finds_is_masked_in_copies(owner, client, bank):
    owner.send(stream := owner.stream(), [{"contact": f"ann{n}@example.com", "n": "plain"} for n in range(20)])
    client.shares.add("italy", [stream])
    said = " ".join(everything_offered(bank))
    assert "plain" in said
    assert "example.com" not in said
