"""An account that uses the SDK, and that a test can notify as a feature would."""

from fondaco import Client
from fondaco.core.notifications.posting import notify
from fondaco.identity import principals
from tests.harness import eventually


class Person:
    def __init__(self, node, user=None):
        self.user = user or node.operator.new_tenant()
        self.move_to(node)
        with self.store.read() as db:
            self.id = principals.find(db, self.user.name).id

    def move_to(self, node):
        self.store = node.platform.store
        self.notifications = Client(node.url, self.user.token).notifications

    def tell(self, kind="grant.created", subject="sales.orders", text="You may read it.", **details):
        with self.store.transaction() as tx:
            notify(tx, [self.id], kind, subject, text, **details)

    def after_attempt(self, channel, attempt=1):
        """The channel's newest delivery, once it has been tried so many times."""
        newest = lambda: self.notifications.deliveries(channel.id, limit=1)  # noqa: E731
        return eventually(lambda: [each for each in newest() if each.attempts >= attempt])[0]
