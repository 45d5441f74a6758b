"""Real Prometheus with the shipped rules and dashboard, over 200 simulated hosts.

Each host is a staged recording. What `export` prints of it is served as totals that go on growing at those rates.
"""
import http.server
import json
import random
import re
import threading
import time

import pytest

from harness.ctl import Ctl
from harness.paths import SOURCE
from harness.prometheus import prometheus, samples
from harness.staging import stage_recording
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]
N_HOSTS = 200
CANARIES = range(0, N_HOSTS, 20)
SLOW_CANARY, NOISY_HOST = 60, 137
HELD = 0
SECONDS = 12


def pod(name, host):
    return f"/kubepods/pod-{name}-{host}/main"


def scene(host):
    """Hosts differ by up to a tenth. The hog waits longer behind web than web does behind it."""
    noise = random.Random(host)
    web, api, hog = (pod(name, host) for name in ("web", "api", "report"))
    rows = [("run", web, noise.uniform(0.19, 0.21)), ("wait", web, noise.uniform(0.002, 0.004), HELD, api),
            ("run", api, noise.uniform(0.095, 0.105) * (1.4 if host == SLOW_CANARY else 1)),
            ("wait", api, noise.uniform(0.001, 0.002), HELD, web), ("limit", api, 0.001),
            ("serve", web, 100), ("serve", api, 100)]
    if host == NOISY_HOST:
        rows += [("run", hog, 0.7), ("wait", web, 0.9, HELD, hog), ("wait", hog, 1.6, HELD, web),
                 ("wait", hog, 4.9, HELD, hog)]
    for name in "web", "api", "report":
        rows += [("name", pod(name, host).removesuffix("/main"), f"shop/{name}-{host}", f"pod:shop/{name}"),
                 ("name", pod(name, host), f"shop/{name}-{host}/main", f"pod:shop/{name}/main")]
    return [*rows, ("quota", api, 0.5)]


class Hosts(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        scale = (time.monotonic() - self.server.began) / SECONDS
        body = "".join(f"{series} {value * scale if grows else value}\n"
                       for series, value, grows in self.server.hosts[int(self.path[1:])]).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fleet")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hosts) as server:
        server.hosts, server.began = [], time.monotonic()
        for host in range(N_HOSTS):
            recording = stage_recording(directory / f"{host}.pcmp", SECONDS, lambda _: scene(host))
            server.hosts.append([(series, value, re.match(r"\w+_(total|bucket|sum|count)\b", series))
                                 for series, value in samples(Ctl(None)("export", "-i", recording)).items()])
        threading.Thread(target=server.serve_forever, daemon=True).start()
        targets = [{"targets": [f"127.0.0.1:{server.server_port}"], "labels": {
            "__metrics_path__": f"/{host}", "instance": f"host-{host}", "canary": "true" if host in CANARIES else ""}}
            for host in range(N_HOSTS)]
        with prometheus(targets, directory, interval="5s") as ask:
            # By then every rule has been evaluated on rates of all the hosts.
            wait_until(lambda: ask(f"count(count_over_time(instance:perfcmp_waiting_per_cpu:ratio_rate5m[1h]) >= 3) "
                                   f"== {N_HOSTS}"), "three rounds of the rules", timeout=300, poll=1)
            yield ask
        server.shutdown()


def alerts(query, name, *labels):
    return [tuple(alert["metric"][label] for label in labels) for alert in query(f'ALERTS{{alertname="{name}"}}')]


def test_the_rules_name_the_one_noisy_neighbour(query):
    assert alerts(query, "PerfcmpNoisyNeighbour", "instance", "culprit") == [(f"host-{NOISY_HOST}", "pod:shop/report")]
    (worst,) = query("topk(1, culprit:perfcmp_blame_seconds:worst10)")
    assert (worst["metric"]["culprit"], float(worst["value"][1])) == ("pod:shop/report", pytest.approx(0.9, rel=0.01))
    assert alerts(query, "PerfcmpHostUnlikeItsPeers", "instance") == [(f"host-{NOISY_HOST}",)]


def test_the_rules_name_the_one_slow_canary(query):
    assert alerts(query, "PerfcmpCanaryUsesMoreCpu", "instance", "workload") == [
        (f"host-{SLOW_CANARY}", "pod:shop/api/main")]
    assert alerts(query, "PerfcmpCanaryWaitsMore", "instance") == []


def test_every_query_of_the_dashboard_has_an_answer(query):
    dashboard = json.loads((SOURCE / "conf/prometheus/perfcmp.dashboard.json").read_text())
    targets = [(target["expr"], re.findall(r"{{(\w+)}}", target["legendFormat"]))
               for panel in dashboard["panels"] for target in panel.get("targets", [])]
    targets += [(match[1], [match[2]]) for variable in dashboard["templating"]["list"]
                if (match := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]))]
    assert len(targets) > 10
    for expression, labels in targets:
        for variable, value in ("$job", "fleet"), ("$instance", f"host-{NOISY_HOST}"), ("$__rate_interval", "1m"):
            expression = expression.replace(variable, value)
        answer = query(expression)
        assert answer and all(label in row["metric"] for row in answer for label in labels), expression
