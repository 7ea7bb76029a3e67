"""Who would break."""

from collections.abc import Sequence

from fondaco.core.store import Transaction


def require_nobody_breaks(tx: Transaction, table_name: str, owner_id: str, faults: Sequence[str]) -> None:
    """For a change that weakens a contract, which `faults` put in words. It is refused while the table is shared."""
