"""Writes counts as `perf stat -x,` prints them."""

SAPPHIRE_RAPIDS = "GenuineIntel-6-8F-8"
LEVEL_1 = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")


def lines(counts, prefix="", cgroup=None, running_ns=10**9, percent=100):
    """COUNTS maps events to values. PREFIX is what precedes a value, such as "S0-D0-C0,2,"."""
    middle = "" if cgroup is None else f"{cgroup},"
    return "".join(f"{prefix}{value},,{event},{middle}{running_ns},{percent:.2f},,\n"
                   for event, value in counts.items())


def golden_cove(retiring, frontend, backend, slots=10**9):
    """What the general counters of Sapphire Rapids read for these shares, in percent."""
    return {
        "TOPDOWN.SLOTS_P": slots,
        "IDQ_UOPS_NOT_DELIVERED.CORE": slots * (frontend + 1) // 100,
        "INT_MISC.UOP_DROPPING": slots // 100,
        "TOPDOWN.BACKEND_BOUND_SLOTS": slots * backend // 100,
        "UOPS_RETIRED.SLOTS": slots * retiring // 100,
    }
