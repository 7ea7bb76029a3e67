from fondaco.core.jobs import Job


class Sharing:
    def __init__(self, machinery, stores, door, flusher, tokens, usage, vault) -> None:
        pass

    def jobs(self) -> list[Job]:
        return []
