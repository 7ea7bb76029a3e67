"""Generated sample data, and what to try on it."""

from fondaco.demo.orders import order_batches, order_events

__all__ = ["order_batches", "order_events"]
