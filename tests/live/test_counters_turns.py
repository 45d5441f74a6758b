"""What the turns of part-time groups cost a host that has CPUs to spare. The PMU is simulated."""
import pytest

from harness import pmu
from harness.counting import ONLINE
from harness.wait import wait_until
from test_counters_simulated import BASIC, count, counting  # noqa: F401


@pytest.mark.guests("v16")
def test_turns_pass_over_idle_cpus(simulation, counting, count, start_load):  # noqa: F811
    simulation.start_trace()
    start_load("spin", cpus=ONLINE[-1:])
    count(BASIC + ",{r1,r2,r3}", pmu.counters(5))
    # A CPU that has not been idle for a whole epoch yet gets its turns, which are several.
    before = simulation.trace().switches
    switches = wait_until(lambda: (since := simulation.trace().switches - before)[ONLINE[-1]] >= 80 and since,
                          "forty turns", poll=1)
    print(switches)
    assert min(switches[cpu] for cpu in ONLINE) <= switches[ONLINE[-1]] / 4, switches
