"""What depends on what."""

from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.lineage.models import ClusterQuestion, Clusters, Graph, GraphQuestion, Impact, Question

router = APIRouter(prefix="/v1", tags=["lineage"])


@router.get("/lineage/{table}/upstream")
async def get_upstream(app: App, me: Me, table: str, asked: Annotated[GraphQuestion, Query()]) -> Graph:
    """What it is made from, and who wrote it."""
    return await app.lineage.graph(me, table, "upstream", asked)


@router.get("/lineage/{table}/downstream")
async def get_downstream(app: App, me: Me, table: str, asked: Annotated[GraphQuestion, Query()]) -> Graph:
    """What is made from it, and who read it."""
    return await app.lineage.graph(me, table, "downstream", asked)


@router.get("/lineage/{table}/impact")
async def get_impact(app: App, me: Me, table: str, asked: Annotated[Question, Query()]) -> Impact:
    """For its managers: what and whom a change to it, or to one column or path, would affect."""
    return await app.lineage.impact(me, table, asked)


@router.get("/lineage-clusters")
async def get_lineage_clusters(app: App, me: Me, asked: Annotated[ClusterQuestion, Query()]) -> Clusters:
    """Groups of closely linked nodes, and the nodes that connect them."""
    return await app.lineage.clusters(me, asked)
