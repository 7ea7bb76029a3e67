import json
from decimal import Decimal

import pytest

from fondaco.sources.models import ReadOptions
from fondaco.sources.reading import read_events


@pytest.fixture
def read(tmp_path):
    """The events of a file with this content, with fractions as Decimal."""

    def read_content(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        texts = [text for batch in read_events(path, ReadOptions(**options)) for text in batch.to_pylist()]
        return [json.loads(text, parse_float=Decimal) for text in texts]

    return read_content
