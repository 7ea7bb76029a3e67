"""What a node has in storage, on disk or in a bucket."""

from fnmatch import fnmatch

from deltalake import DeltaTable

from fondaco.core.settings import S3Settings
from fondaco.tables.s3 import S3
from tests import shapes
from tests.services import SeaweedServer


def stock_table(location, version=None):
    """As any Delta reader would open it."""
    is_remote = location.startswith("s3://")
    options = S3(location, S3Settings(**shapes.service(SeaweedServer).keys)).delta_options if is_remote else None
    return DeltaTable(location, version, options)


def stored(node, pattern="*"):
    """The keys of its files."""
    return {key for key, _ in node.platform.delta.storage.walk("") if fnmatch(key, pattern)}
