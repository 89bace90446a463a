"""Real programs for the slow tests: the tools of .ci/install-tools, other Pythons and a standalone Spark cluster."""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sysconfig
import time
import venv
from dataclasses import dataclass
from pathlib import Path

import pyspark

CHECKOUT = Path(__file__).resolve().parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
SCALA = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
NO_HOME = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}  # not even root can make a folder there


def tool(path):
    found = CHECKOUT / ".tools" / path
    assert found.exists(), f"{found} is missing; run .ci/install-tools"
    return found


def environment(**changes):
    """This process's environment, with nothing that would lead another Python to the checkout."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    spark = {"SPARK_HOME": SPARK_HOME, "SPARK_SCALA_VERSION": SCALA, "SPARK_LOCAL_IP": "127.0.0.1"}
    return inherited | {name: str(value) for name, value in (spark | changes).items()}


def run(*command, status=0, cwd=CHECKOUT, **changes):
    """Run a command to its end, check its exit status, and return all that it printed."""
    with started(*command, cwd=cwd, log=subprocess.PIPE, **changes) as process:
        output = process.communicate(timeout=900)[0]
    assert process.returncode == status, output[-8000:]
    return output


@contextlib.contextmanager
def started(*command, cwd, log, **changes):
    """A process in a group of its own, all of which ends with the block."""
    options = {"stdout": log, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    with subprocess.Popen([str(word) for word in command], cwd=cwd, env=environment(**changes), **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, what, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def python_without(folder, *names):
    """Make a Python with the libraries of this one, less our package and `names`. Return it and its site-packages."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(name in entry.name for name in ("sparsefs", "__pycache__", *names)):
            (packages / entry.name).symlink_to(entry)
    return folder / "bin/python", packages


def compose_services():
    """The services of docker-compose.yml, as Compose itself understands them."""
    command = [tool("conda/bin/docker-compose"), "--profile", "airflow", "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=CHECKOUT, check=True, stdout=subprocess.PIPE).stdout)["services"]


@dataclass(frozen=True)
class Cluster:
    folder: Path
    port: int

    @property
    def url(self):
        return f"spark://127.0.0.1:{self.port}"

    def on_loopback(self, command, work="work"):
        """A service's command, with this cluster's address and folders for those of the containers."""
        text = shlex.join(command).replace("spark://master:7077", self.url)
        text = text.replace("--host master --port 7077", f"--host 127.0.0.1 --port {self.port}")
        text = text.replace("--webui-port 8080", "--webui-port 0")
        places = {"/tmp/work": self.folder / work, "/data": self.folder / "data"}
        return [
            next((f"{new}{word.removeprefix(old)}" for old, new in places.items() if word.startswith(old)), word)
            for word in shlex.split(text)
        ]


@contextlib.contextmanager
def standalone(folder):
    """Start the master and the workers of docker-compose.yml as plain processes, with a home that cannot be written."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        cluster = Cluster(folder, free.getsockname()[1])
    services = compose_services()
    with contextlib.ExitStack() as stack:

        def serve(service, name, ready):
            log = folder / f"{name}.log"
            command = cluster.on_loopback(services[service]["command"], name)
            changes = services[service].get("environment", {}) | NO_HOME | {"SPARK_WORKER_WEBUI_PORT": 0}
            process = stack.enter_context(
                started(*command, cwd=folder, log=stack.enter_context(log.open("w")), **changes)
            )
            wait_for(lambda: ready in log.read_text() or process.poll() is not None, name)
            assert process.poll() is None, log.read_text()

        serve("master", "master", "I have been elected leader")
        for number in range(services["worker"]["deploy"]["replicas"]):
            serve("worker", f"worker-{number}", "Successfully registered with master")
        yield cluster
