"""docker-compose.yml and the CI workflow, as far as they can be checked without a Docker engine or GitHub."""

import json
import re

import pytest

from tests.slow.processes import CHECKOUT, compose_services, run, standalone, tool

pytestmark = pytest.mark.slow


def test_ports_are_published_on_loopback_only():
    ports = [port for service in compose_services().values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_all_services_share_one_python_and_airflow_is_a_profile():
    services = compose_services()
    airflow = services.pop("airflow")
    assert airflow["profiles"] == ["airflow"]
    assert {(service["image"], "profiles" in service) for service in services.values()} == {("sparsefs-spark", False)}
    dockerfile = (CHECKOUT / services["master"]["build"]["dockerfile"]).read_text()
    bases = {stage: base for base, stage in re.findall(r"^FROM (\S+) AS (\S+)", dockerfile, re.MULTILINE)}
    assert bases[airflow["build"]["target"]] == services["master"]["build"]["target"]
    assert len(set(re.findall(r"python:?(3\.\d+)", dockerfile))) == 1
    copied = [name for line in re.findall(r"^COPY (.*)", dockerfile, re.MULTILINE) for name in line.split()[:-1]]
    allowed = re.findall(r"^!(.*)", (CHECKOUT / "conf/Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(allowed)
    assert all((CHECKOUT / name).exists() for name in copied)


def test_the_services_commands_make_a_selection_as_plain_processes(tmp_path):
    services = compose_services()
    with standalone(tmp_path) as cluster:
        run(*cluster.on_loopback(services["rows"]["command"]))
        run(*cluster.on_loopback(services["job"]["command"]))
    selection = json.loads((tmp_path / "data/selection/selection.json").read_text())
    planted = json.loads((tmp_path / "data/sample/_sparsefs.json").read_text())["planted"]
    assert selection["rows"] == 1_000_000
    assert set(selection["features"][:20]) <= set(planted)


def test_the_workflow_is_valid():
    assert run(tool("conda/bin/actionlint"), ".github/workflows/ci.yml") == ""
