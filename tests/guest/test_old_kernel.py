"""Linux 5.10, where the daemon does without its BPF programs."""
from harness import old_kernel
from harness.guest import Guest


def test_the_main_job_runs_without_bpf():
    old_kernel.check(Guest("5.10", cpus=2).run(f"LOAD=load\n{old_kernel.SCRIPT}"))
