"""Real Prometheus and promtool, and the text that they read."""
import contextlib
import http.client
import json
import re
import subprocess
import urllib.parse

from .images import unpacked_package
from .paths import SOURCE
from .servers import free_port, serving
from .wait import TIMEOUT

RULES = SOURCE / "conf/prometheus/perfcmp.rules.yml"


def prometheus_program(name):
    return unpacked_package("prometheus") / "usr/bin" / name


def promtool(*args, **options):
    done = subprocess.run([prometheus_program("promtool"), *args], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def samples(text):
    return {series: float(value) for series, value in re.findall(r"^(perfcmp_.*) (\S+)$", text, re.M)}


def get(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.getheader("Content-Type"), response.read().decode()


@contextlib.contextmanager
def prometheus(targets, directory, interval="1s"):
    """Scrapes the static_configs TARGETS, under the shipped rules. Gives a function that runs a query."""
    def query(expression):
        status, _, body = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        assert status in (200, 503), body
        return json.loads(body)["data"]["result"] if status == 200 else []

    port = free_port()
    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": interval, "evaluation_interval": interval}, "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "fleet", "static_configs": targets}]}))
    with serving([prometheus_program("prometheus"), f"--config.file={directory}/prometheus.yml",
                  f"--storage.tsdb.path={directory}/data", f"--web.listen-address=127.0.0.1:{port}"], port,
                 directory / "log"):
        yield query
