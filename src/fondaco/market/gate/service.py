from fondaco.core.jobs import Job
from fondaco.market.tools import Tools


class Gate:
    def __init__(self, tools: Tools) -> None:
        pass

    def jobs(self) -> list[Job]:
        return []
