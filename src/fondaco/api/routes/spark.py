"""The Spark clusters that warehouses can name."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.api.services import App, Me
from fondaco.spark.models import SparkCluster, SparkClusterRequest

router = APIRouter(prefix="/v1/spark/clusters", tags=["spark"])


@router.put("/{name}")
def put_spark_cluster(app: App, me: Me, name: str, body: SparkClusterRequest) -> SparkCluster:
    """Register a Spark Connect endpoint, or replace its settings. For the operator."""
    return app.spark_clusters.put(me, name, body)


@router.get("")
def list_spark_clusters(app: App, me: Me) -> dict[str, Sequence[SparkCluster]]:
    """Those that your tenant may use."""
    return {"clusters": app.spark_clusters.list(me)}


@router.delete("/{name}", status_code=204)
def delete_spark_cluster(app: App, me: Me, name: str) -> None:
    app.spark_clusters.delete(me, name)


@router.post("/{name}/check", status_code=204)
def check_spark_cluster(app: App, me: Me, name: str) -> None:
    """Have it write a file to the bucket, and say what fails. For the operator."""
    app.spark_clusters.check(me, name)
