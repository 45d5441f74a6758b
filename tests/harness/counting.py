"""Reads perf counters back from a daemon."""
import os

from .paths import PLACE
from .wait import wait_until

ONLINE = sorted(os.sched_getaffinity(0))
# A kernel may not run the probe at every switch, and each miss can give a slice's faults to another cgroup. That
# must be well under 1%. Emulated guests would take too long over so many.
ENOUGH_FAULTS = 200_000 if PLACE == "host" else 1


def keep_awake(start_load, cpus):
    """A CPU that runs no task in a window has no counts in it."""
    for cpu in cpus:
        start_load("sleep", cpus=[cpu], rate=50 if PLACE == "host" else 10)


def reconfigure(daemon, config):
    """Reloads, and returns the number of an epoch from which on the new counters count."""
    daemon.reload(config)
    return daemon.epoch() + 2


def epochs_from(daemon, first, count=1):
    """Waits for at least COUNT epochs from FIRST on, and returns the options that choose all there are."""
    return "--epochs", f"{first}..{daemon.wait_epoch(first + count - 1)}"


def run_for(daemon, *loads, epochs=2, faulting=()):
    """Lets held loads run. Returns the options of a window around that, and what the kernel booked to each.

    Those of them in FAULTING go on until they have made ENOUGH_FAULTS.
    """
    first, before = daemon.wait_epochs(1) + 1, [load.totals() for load in loads]
    for load in loads:
        load.resume()
    daemon.wait_epochs(epochs)
    wait_until(lambda: all((load.totals() - earlier)["page_faults"] >= ENOUGH_FAULTS
                           for load, earlier in zip(loads, before) if load in faulting), "enough faults", poll=0.2)
    for load in loads:
        load.hold()
    window = epochs_from(daemon, first, daemon.epoch() + 2 - first)
    return window, [load.totals() - earlier for load, earlier in zip(loads, before)]


def event_in(row, name):
    """An event of a row of `stat --json`."""
    return next(event for event in row["events"] if event["event"] == name)


def stat_rows(daemon, window, *options):
    return daemon.ctl.json("stat", *window, *options)["rows"]


def count_by_cpu(daemon, window, name, *options):
    """The event's member of each row of `stat -A`, by CPU number."""
    return {int(row["label"].removeprefix("CPU")): event_in(row, name)
            for row in stat_rows(daemon, window, "-A", "-e", name, *options)}


def count_of(daemon, window, name, cgroup):
    row, = stat_rows(daemon, window, "-e", name, "--cgroup", cgroup.path)
    return event_in(row, name)


def schedules(daemon):
    """When each event is counted, as `counters` tells."""
    return {event["name"]: event["schedule"] for event in daemon.ctl.json("counters")["events"]}


def reading_time_ns(daemon):
    """How long the switch probe has spent reading counters, over all CPUs."""
    source = next(source for source in daemon.status()["sources"] if source["name"] == "counters")
    return source["details"]["reading_time_ns"]
