"""What a node needs besides, where the tables are in a bucket."""

from functools import partial

from fondaco.core.store import Store
from fondaco.engine.pool import WorkerPool
from fondaco.tables.bucket import Bucket
from fondaco.tables.epochs import Epochs
from fondaco.tables.lending import BucketLoan
from fondaco.tables.storage import Storage


def wire_bucket(bucket: Storage, store: Store, pool: WorkerPool) -> Epochs:
    assert isinstance(bucket, Bucket) and bucket.cache
    epochs = Epochs(store, bucket.cache)
    bucket.present_epoch = epochs.present
    epochs.present()
    pool.new_loan = partial(BucketLoan, bucket)
    return epochs
