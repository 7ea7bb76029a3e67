"""What the installation depends on besides its own stores: registered clusters, its other nodes, and its backups."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import func, select

from fondaco.backups import facts
from fondaco.backups.place import Place
from fondaco.backups.service import schedule_of
from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.errors import FondacoError, NotFound
from fondaco.core.peers.models import Node
from fondaco.core.peers.schema import nodes
from fondaco.core.settings import ROLES, Settings
from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.doctor.findings import Problem, warning
from fondaco.identity import principals
from fondaco.identity.tenants import OPERATOR
from fondaco.sources.kafka.brokers import Brokers, client_settings
from fondaco.sources.kafka.schema import clusters
from fondaco.spark.clusters import SparkClusters
from fondaco.tables.delta import Delta
from fondaco.tables.row_files import RowFiles
from fondaco.tables.storage import Storage
from fondaco.tasks import cron


def kafka_problems(control: Database, vault: Vault) -> Iterator[Problem]:
    with control.read() as db:
        registered = db.execute(select(clusters).order_by(clusters.c.name)).all()
    for cluster in registered:
        try:
            Brokers(client_settings(cluster, vault)).check()
        except FondacoError as error:
            yield Problem(f"{cluster.name}: {error}", "Bring it back, or correct it with `fondaco kafka add`.")


def spark_problems(control: Database, vault: Vault, storage: Storage) -> Iterator[Problem]:
    registry = SparkClusters(Store(control, Clock()), vault, RowFiles(Delta(storage, Clock())))
    with control.read() as db:
        operator = replace(principals.imagined(db, principals.get(db, OPERATOR, "user"), Clock().now()), operator=True)
    for cluster in registry.list(operator):
        try:
            registry.check(operator, cluster.name)
        except FondacoError as error:
            yield Problem(f"{cluster.name}: {error}", "Bring it back, or correct its registration.")


def node_problems(control: Database) -> Iterator[Problem]:
    with control.read() as db:
        live = [
            Node.model_validate(each)
            for each in db.scalars(select(nodes.c.report).where(nodes.c.expires_at > func.now()))
        ]
    if not live:
        yield warning("No node is running.", "Start one with `fondaco serve`.")
    for role in (each for each in ROLES if live and not any(each in node.roles for node in live)):
        yield warning(f"No node has the role {role}.", "Start one that has it in FONDACO_NODE__ROLES.")
    if len(versions := {node.version for node in live}) > 1:
        yield warning(f"The nodes run the versions {', '.join(sorted(versions))}.", "Finish the upgrade.")


def backup_problems(control: Database, settings: Settings) -> Iterator[Problem]:
    assert settings.backups.destination
    make_one = f"Run: fondaco backup {settings.backups.destination}"
    try:
        place = Place.at(settings.backups.destination, settings.s3)
        ids, found = place.ids(), place.manifests()
        damaged = (ids & place.ids()) - {each.id for each in found}
    except NotFound:
        damaged, found = set(), []
    for each in sorted(damaged):
        yield warning(f"The manifest of backup {each} is damaged.", "Delete it, so that old files are removed again.")
    if not found:
        yield warning("There is no backup yet.", make_one)
        return
    due_at = cron.next_time(schedule, "UTC", found[0].at) if (schedule := schedule_of(settings)) else None
    if due_at and due_at < Clock().now() - timedelta(hours=6):
        yield warning(f"The newest backup is of {found[0].at:%Y-%m-%d %H:%M} UTC, and the next is overdue.", make_one)
    if found[0].erasures.ended < facts.erasures_in(control).ended:
        yield warning("Even the newest backup holds people who have been erased since.", make_one)
