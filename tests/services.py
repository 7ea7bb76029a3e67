"""Real PostgreSQL and S3 servers on loopback. Each can be stopped, and started again on its port and data."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
from pyarrow import fs

from tests.environments import from_conda_forge, missing

# No AWS library may ask the machine that runs the tests for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
REGION, ACCESS_KEY, SECRET_KEY = "us-east-1", "test-access-key", "test-secret-key"
# deltalake and obstore overlook that variable, and ask unless they find keys.
os.environ.update(AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=SECRET_KEY, AWS_REGION=REGION)


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class _Service:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="fondaco-service-"))
        self.log = self.folder / "log"

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _launch(self, command, probe, **options):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=self.folder, **options)
        deadline = time.monotonic() + 120
        while True:
            try:
                return probe()
            except (OSError, psycopg.OperationalError):
                assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()[-3000:]
                time.sleep(0.1)


class PostgresServer(_Service):
    def __init__(self):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not initdb:
            missing("PostgreSQL", "its server is not installed")
        super().__init__()
        self._programs, (self.port,) = Path(initdb).resolve().parent, free_ports(1)
        # It refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        # A language's collation, as most installations have.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        command = [initdb, "--pgdata=data", "--username=fondaco", "--auth=trust", "--no-sync", *locale]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://fondaco@127.0.0.1:{self.port}/{database}"

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self._launch(command, lambda: psycopg.connect(self.url()).close(), user=self._user)

    def stop(self):
        """Without a checkpoint, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        name = f"d{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class SeaweedServer(_Service):
    """SeaweedFS, which checks signatures and honours conditional writes."""

    BUCKET = "fondaco"

    def __init__(self):
        self._program = from_conda_forge("seaweedfs", "seaweedfs") / "bin" / "weed"
        super().__init__()
        parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        parts.append("metricsPort")
        self._ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.keys = {"endpoint": self.endpoint, "region": REGION, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY}
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.fs = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
        )
        self.start()

    def start(self):
        options = {
            **self._ports,
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": "127.0.0.1",
            "metricsIp": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 200,
            "volume.minFreeSpace": "100MiB",
            "volume.preStopSeconds": 0,
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
        }
        command = [self._program, "server", *(f"-{name}={value}" for name, value in options.items())]
        # One volume for each bucket, rather than seven.
        self._launch(command, self._probe, env=os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"})

    def stop(self):
        self.process.kill()
        self.process.wait()

    def requests(self):
        """How many it has answered, by their kind."""
        text = httpx.get(f"http://127.0.0.1:{self._ports['metricsPort']}/metrics", trust_env=False).text
        counts = Counter()
        for kind, count in re.findall(r'^SeaweedFS_s3_request_total{.*type="(\w+)"} (\S+)', text, re.MULTILINE):
            counts[kind] += int(float(count))
        return counts

    def _probe(self):
        self.fs.create_dir(self.BUCKET)
        # Once it has its first file, it holds up further writes until it is 15 seconds old.
        for _ in range(2):
            with self.fs.open_output_stream(f"{self.BUCKET}/ready") as file:
                file.write(b"ready" * 1000)


def new_installation(postgres, s3):
    """The settings that its nodes share."""
    return {
        "database_url": postgres.new_database(),
        "storage_url": f"s3://{s3.BUCKET}/{secrets.token_hex(6)}",
        "s3": s3.keys,
        "secret_key": secrets.token_hex(32),
    }
