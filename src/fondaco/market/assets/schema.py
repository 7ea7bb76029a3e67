from sqlalchemy import BigInteger, Column, ForeignKey, Integer, String, Table

from fondaco.core.schema import control

endpoint_credentials = Table(
    "endpoint_credentials",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    # The scheme, host and port that it is sent to, whatever becomes of an endpoint's URL.
    Column("origin", String, primary_key=True),
    Column("header", String, nullable=False),
    Column("sealed", String, nullable=False),
)

# A consumer's calls in the last minute in which it made any.
endpoint_calls = Table(
    "endpoint_calls",
    control,
    Column("product_id", ForeignKey("products.id", ondelete="CASCADE"), primary_key=True),
    Column("asset", String, primary_key=True),
    Column("consumer_id", String, primary_key=True),
    Column("minute", BigInteger, nullable=False),
    Column("calls", Integer, nullable=False),
)
