"""Puts discovery's parts together."""

from fondaco.core.jobs import Job
from fondaco.market.discovery.adoption import Adoptions
from fondaco.market.discovery.index import Index
from fondaco.market.discovery.previews import Previews
from fondaco.market.discovery.recommending import Recommender
from fondaco.market.discovery.reviews import Ratings
from fondaco.market.discovery.search import Search
from fondaco.market.tools import Tools


class Discovery:
    def __init__(self, tools: Tools) -> None:
        store, registry, records = tools.store, tools.stores.transformer.registry, tools.usage.records
        self.index = Index(store, registry, tools.settings.data.expanduser().resolve() / "search")
        self.search = Search(store, registry, self.index)
        self.recommender = Recommender(store, self.search, tools.lineage)
        self.ratings = Ratings(store, records)
        self.adoptions = Adoptions(store, records)
        self.previews = Previews(store, registry, tools.machinery.queries)

    def jobs(self) -> list[Job]:
        return [
            Job("search index", 10, self.index.tend, on_every_node=True, waits_first=True),
            Job("use of products", 60, self.adoptions.run, waits_first=True),
        ]
