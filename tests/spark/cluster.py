"""A real Spark on loopback: a standalone master, two workers and a Connect server, which read the tests' S3."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.environments import missing, programs_of
from tests.jars import jars, missing_tools
from tests.services import ACCESS_KEY, REGION, SECRET_KEY, free_ports

_HOST = "127.0.0.1"
# Short runs on few cores gain nothing from the second compiler or a parallel collector.
_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class SparkCluster:
    def __init__(self, s3_endpoint):
        if absent := missing_tools():
            missing("Spark", f"{absent[0]} is not installed")
        home = next(programs_of("spark", "pyspark==4.3.0").parent.glob("lib/*/site-packages/pyspark"))
        self.folder = Path(tempfile.mkdtemp(prefix="fondaco-spark-"))
        self.token, self._processes = secrets.token_hex(16), []
        master_port, port, *web_ports = free_ports(5)
        self.address, master = f"{_HOST}:{port}", f"spark://{_HOST}:{master_port}"
        self._configure(s3_endpoint, port)
        self._environment = {
            **{name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ},
            **dict.fromkeys(("HOME", "SPARK_CONF_DIR", "SPARK_LOCAL_DIRS"), str(self.folder)),
            **dict.fromkeys(("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"), _HOST),
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_DAEMON_JAVA_OPTS": _JAVA,
            "SPARK_DAEMON_MEMORY": "1g",
            "SPARK_CONNECT_AUTHENTICATE_TOKEN": self.token,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        daemon = [home / "bin" / "spark-class"]
        # A master's and a worker's pages cannot be turned off, so they too are bound to loopback.
        place = ["--host", _HOST, "--properties-file", self.folder / "spark-defaults.conf", "--webui-port"]
        try:
            self._start(*daemon, "org.apache.spark.deploy.master.Master", *place, web_ports[0], "--port", master_port)
            self._await(master_port)
            for number, web_port in enumerate(web_ports[1:]):
                size = ["--cores", 1, "--memory", "1g", "--work-dir", self.folder / f"worker-{number}"]
                self._start(*daemon, "org.apache.spark.deploy.worker.Worker", *place, web_port, *size, master)
            server = "org.apache.spark.sql.connect.service.SparkConnectServer"
            self._start(home / "bin" / "spark-submit", "--master", master, "--class", server, "spark-internal")
            self._await(port)
        except BaseException:
            self.remove()
            raise

    def executors(self):
        return [each for each in self.processes() if any("ExecutorBackend" in word for word in each.cmdline())]

    def processes(self):
        started = [psutil.Process(each.pid) for each in self._processes if each.poll() is None]
        return [*started, *(child for each in started for child in each.children(recursive=True))]

    def remove(self):
        psutil.wait_procs([each for each in self.processes() if not each.kill()], timeout=5)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _configure(self, s3_endpoint, port):
        library = jars("org.apache.hadoop:hadoop-aws:3.5.0")
        s3a = {
            "endpoint": s3_endpoint,
            "endpoint.region": REGION,
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": ACCESS_KEY,
            "secret.key": SECRET_KEY,
            "input.stream.type": "classic",
            "buffer.dir": self.folder / "s3a",
        }
        settings = {
            **{f"hadoop.fs.s3a.{name}": value for name, value in s3a.items()},
            **{f"{part}.extraClassPath": f"{library}/*" for part in ("driver", "executor")},
            **{f"{part}.extraJavaOptions": _JAVA for part in ("driver", "executor")},
            **dict.fromkeys(("driver.host", "driver.bindAddress", "connect.grpc.binding.address"), _HOST),
            **dict.fromkeys(("ui.enabled", "master.rest.enabled", "ui.killEnabled"), "false"),
            "connect.grpc.binding.port": port,
            "executor.memory": "900m",
            "executorEnv.SPARK_LOCAL_IP": _HOST,
            "executorEnv.AWS_EC2_METADATA_DISABLED": "true",
            "sql.shuffle.partitions": 2,
            "sql.artifact.isolation.enabled": "false",
            "task.maxFailures": 1,
            "locality.wait": 0,
        }
        (self.folder / "spark-defaults.conf").write_text("".join(f"spark.{k} {v}\n" for k, v in settings.items()))

    def _start(self, *command):
        with (self.folder / "log").open("a") as log:
            options = {"env": self._environment, "cwd": self.folder, "stdin": subprocess.DEVNULL}
            self._processes.append(subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options))

    def _await(self, port):
        deadline = time.monotonic() + 240
        while True:
            with socket.socket() as probe:
                if not probe.connect_ex((_HOST, port)):
                    return
            is_starting = all(each.poll() is None for each in self._processes) and time.monotonic() < deadline
            assert is_starting, (self.folder / "log").read_text()[-3000:]
            time.sleep(0.2)
