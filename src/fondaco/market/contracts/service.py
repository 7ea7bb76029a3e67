from fondaco.core.jobs import Job
from fondaco.market.contracts.following import Follower
from fondaco.market.tools import Tools


class Contracts:
    def __init__(self, tools: Tools) -> None:
        self._follower = Follower(tools)
        tools.products.after_change.append(self._follower.after_product_change)
        tools.store.after_change.append(self._follower.after_commit)

    def jobs(self) -> list[Job]:
        return []
