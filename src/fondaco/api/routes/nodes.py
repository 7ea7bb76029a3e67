"""The nodes of the installation."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.api.services import App, Me
from fondaco.core.peers.models import Node
from fondaco.nodes.service import RoleLoad

router = APIRouter(prefix="/v1/nodes", tags=["nodes"])


@router.get("")
def list_nodes(app: App, me: Me) -> dict[str, list[Node]]:
    """The live nodes, for any account of the operator's tenant."""
    return {"nodes": app.nodes.list(me)}


@router.get("/load")
def load_of_roles(app: App, me: Me) -> dict[str, Sequence[RoleLoad]]:
    """For an autoscaler: each role's load, its nodes, and how many it should have."""
    return {"roles": app.nodes.load(me)}
