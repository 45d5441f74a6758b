"""`export`, against the kernel's figures, promtool, node_exporter and Prometheus."""
import concurrent.futures
import contextlib
import os
import re
import signal
import stat
import subprocess
import time

import pytest

from harness.images import unpacked_package
from harness.paths import SOURCE
from harness.prometheus import RULES, get, prometheus, promtool, samples
from harness.servers import free_port, serving
from harness.stretch import DOMINANT_WEIGHT, SECOND, Stretch, spare_cpus, wait_for_total
from harness.wait import wait_until

pytestmark = [pytest.mark.host, pytest.mark.calm]


@contextlib.contextmanager
def exporter(daemon):
    port = free_port()
    with serving(daemon.ctl.command("export", "--socket", daemon.socket, "--listen", port), port,
                 daemon.directory / f"export-log-{port}") as process:
        yield port
    assert process.returncode == 0


def assert_none_fell(before, after):
    counters = [series for series in before
                if re.match(r"perfcmp_(cpu|cgroup|run_delay|measured)_\w*_(total|bucket)", series)]
    assert len(counters) > 20
    assert [series for series in counters if after[series] < before[series]] == []


def test_counters_match_the_kernel_and_never_fall(daemon, cgroups, start_load):
    group = cgroups.make("web")
    load = start_load("spin", group, cpus=[0], threads=2, held=True)
    daemon.wait_epochs(2)
    first, before = samples(daemon.ctl("export")), load.totals()
    load.resume()
    daemon.wait_epochs(3)
    assert_none_fell(first, samples(daemon.ctl("export")))
    load.hold()
    daemon.wait_epochs(2)
    second, truth = samples(daemon.ctl("export")), load.totals() - before
    for family, figure in ("cpu", "cpu_time_ns"), ("run_delay", "run_delay_ns"):
        series = f'perfcmp_cgroup_{family}_seconds_total{{cgroup="{group.path}"}}'
        assert (second[series] - first[series]) * 1e9 == pytest.approx(truth[figure], rel=0.01)
    causes = [value for series, value in second.items() if f'cause_seconds_total{{cgroup="{group.path}"' in series]
    assert sum(causes) == pytest.approx(second[series])

    load.stop()
    group.remove()
    daemon.stop()
    daemon.start()
    assert_none_fell(second, samples(daemon.ctl("export")))


def test_only_the_busiest_cgroups_have_series(start_daemon, cgroups, start_load):
    daemon = start_daemon("[export]\ncgroups = 5\n")
    for number in range(12):
        subprocess.run(cgroups.make(f"brief-{number}").command("true"), check=True)
    daemon.wait_epochs(2)
    first = samples(daemon.ctl("export"))
    assert first["perfcmp_cgroups_without_series"] >= 9

    late = cgroups.make("late")
    start_load("spin", late)
    series = f'perfcmp_cgroup_cpu_seconds_total{{cgroup="{late.path}"}}'
    wait_until(lambda: series in daemon.ctl("export"), "the busy newcomer to get series", poll=0.2)
    assert daemon.ctl("export").count("perfcmp_cgroup_cpu_seconds_total{") == 5


@pytest.mark.sanitized
def test_promtool_accepts_both_formats_with_odd_names(daemon, cgroups, tmp_path):
    for name in b'a\\x2db "c" $(id) =1+1', b"\x1b[2J\x7f\xe9":
        subprocess.run(cgroups.make(name).command("true"), check=True)
    daemon.wait_epochs(2)
    promtool("check", "metrics", input=daemon.ctl("export", "--format", "prometheus"))

    text = daemon.ctl("export")
    assert r'/a\\x2db \"c\" $(id) =1+1"}' in text and r'/\\x{1B}[2J\\x{7F}\\x{E9}"}' in text
    # Importing is where promtool reads OpenMetrics, and that needs timestamps.
    (tmp_path / "stamped").write_text(re.sub(r"^(perfcmp_.*)$", r"\1 1700000000", text, flags=re.M))
    table = promtool("tsdb", "create-blocks-from", "openmetrics", tmp_path / "stamped", tmp_path / "blocks")
    assert str(len(samples(text))) in table.split()


def test_node_exporter_reads_the_textfile(daemon, tmp_path):
    (tmp_path / "textfiles").mkdir()
    textfile = tmp_path / "textfiles/perfcmp.prom"
    daemon.ctl("export", "--textfile", textfile)
    assert stat.S_IMODE(textfile.stat().st_mode) == 0o644

    port = free_port()
    command = [unpacked_package("prometheus-node-exporter") / "usr/bin/prometheus-node-exporter",
               f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults", "--collector.textfile",
               f"--collector.textfile.directory={textfile.parent}"]
    with serving(command, port, tmp_path / "log"):
        text = get(port, "/metrics")[2]
        assert "node_textfile_scrape_error 0" in text and samples(text)["perfcmp_up"] == 1

        with textfile.open() as old:
            daemon.stop()
            assert "not running" in daemon.ctl.error("export", "--textfile", textfile)
            assert "perfcmp_up 1" in old.read(), "the file was rewritten in place"
        assert samples(get(port, "/metrics")[2]) == {"perfcmp_up": 0}
    assert list(textfile.parent.iterdir()) == [textfile]


@pytest.mark.sanitized
def test_the_endpoint_is_on_loopback_and_outlives_the_daemon(daemon):
    with exporter(daemon) as port:
        assert f" 0100007F:{port:04X} 00000000:0000 0A " in open("/proc/net/tcp").read()
        _, kind, text = get(port, "/metrics", Accept="application/openmetrics-text;version=1.0.0")
        assert kind.startswith("application/openmetrics-text") and text.endswith("# EOF\n")
        assert get(port, "/")[0] == 404 and get(port, "/metrics", "DELETE")[0] == 405

        daemon.stop()
        daemon.start()
        assert samples(get(port, "/metrics")[2])["perfcmp_up"] == 1
        daemon.stop()
        assert samples(get(port, "/metrics")[2]) == {"perfcmp_up": 0}
        assert "Address already in use" in daemon.ctl.error("export", f"--listen=:{port}")


def test_a_hung_daemon_is_reported_in_time_and_raises_an_alert(daemon, tmp_path):
    with contextlib.ExitStack() as stack:
        port, watched_port = stack.enter_context(exporter(daemon)), stack.enter_context(exporter(daemon))
        assert samples(get(port, "/metrics")[2])["perfcmp_up"] == 1
        pool = stack.enter_context(concurrent.futures.ThreadPoolExecutor(8))
        daemon.signal(signal.SIGSTOP)
        stack.callback(daemon.signal, signal.SIGCONT)
        commands = [pool.submit(daemon.ctl.error, *args, timeout=30) for args in (["status"], ["export"])]
        query = stack.enter_context(prometheus([{"targets": [f"127.0.0.1:{watched_port}"]}], tmp_path))

        # Several scrapers at once, each of which would give up after Prometheus's default of 10 s.
        started = time.monotonic()
        for _, _, text in pool.map(lambda _: get(port, "/metrics"), range(3)):
            assert samples(text) == {"perfcmp_up": 0}
        assert time.monotonic() - started < 10

        # This Prometheus gives up after 1 s, and says so in its request.
        wait_until(lambda: query("perfcmp_up == 0 and up == 1"), "a scrape in time", poll=0.2)
        wait_until(lambda: query('ALERTS{alertname="PerfcmpNotRecording"}'), "the alert", poll=0.2)
        for command in commands:
            assert "did not answer within 10s" in command.result()

        daemon.signal(signal.SIGCONT)
        wait_until(lambda: samples(get(port, "/metrics")[2])["perfcmp_up"] == 1, "the daemon to be seen again")


def test_the_rules_pass_their_unit_tests():
    promtool("check", "rules", RULES)
    promtool("test", "rules", SOURCE / "tests/data/prometheus-rules-test.yml")


def test_blame_matches_the_kernel_and_does_not_make_the_victim_a_culprit(daemon, cgroups, start_load):
    cgroups.set_weight(DOMINANT_WEIGHT)
    web, batch = (cgroups.make(f"{name}.service") for name in ("web", "batch"))
    victim = start_load("burst", web, cpus=spare_cpus(1), held=True, work=5000, rate=100)
    hog = start_load("spin", batch, cpus=spare_cpus(1), held=True, threads=4)
    daemon.wait_epochs(2)
    daemon.ctl("export")
    with Stretch(daemon, victim, hog) as stretch:
        wait_for_total(victim, "run_delay_ns", SECOND // 2)
    series = samples(daemon.ctl("export"))
    web_key, batch_key = (f"unit:{group.path}" for group in (web, batch))
    blamed_ns = series[f'perfcmp_blame_seconds_total{{culprit="{batch_key}",victim="{web_key}"}}'] * SECOND
    assert blamed_ns == pytest.approx(stretch.truth[victim]["run_delay_ns"], rel=0.1)
    # In truth the hog waited longer behind the victim than the victim did behind it. Only an epoch that has just its
    # first or last moments can count, as it is no hog there.
    assert sum(value for name, value in series.items() if f'victim="{batch_key}"' in name) * SECOND < blamed_ns / 20


def test_the_hosts_rule_counts_tasks_outside_the_daemons_cgroup_namespace(cgroups, start_daemon, start_load, tmp_path):
    daemon = start_daemon("[profile]\nenabled = no\n", interval="500ms", prefix=cgroups.make("pod").command(
        "unshare", "--cgroup", "--mount", "sh", "-c",
        'umount -R /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"', "sh"))
    start_load("spin", cgroups.make("outside"), cpus=[0], threads=9)
    with exporter(daemon) as port, prometheus([{"targets": [f"127.0.0.1:{port}"]}], tmp_path) as query:
        # Eight threads always wait.
        rule = f"instance:perfcmp_waiting_per_cpu:ratio_rate5m * {os.cpu_count()} > 7"
        wait_until(lambda: query(rule), "the waiting to be counted", poll=0.5)
