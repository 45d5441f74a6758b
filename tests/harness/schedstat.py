"""Writes and reads /proc/schedstat text and perf's tables, without any help from the product."""
from dataclasses import dataclass, field

CPU_FIELDS = "yld_count array_exp sched_count sched_goidle ttwu_count ttwu_local rq_cpu_time run_delay pcount".split()


def domain_fields(version):
    imbalance = ["imbalance"] if version < 17 else [f"imbalance_{what}" for what in ("load", "util", "task", "misfit")]
    names = ["count", "balanced", "failed", *imbalance, "gained", "hot_gained", "nobusyq", "nobusyg"]
    kinds = ["idle", "busy", "newidle"] if version == 15 else ["busy", "idle", "newidle"]
    return [f"{kind}_lb_{name}" for kind in kinds for name in names] + (
        "alb_count alb_failed alb_pushed sbe_count sbe_balanced sbe_pushed sbf_count sbf_balanced sbf_pushed "
        "ttwu_wake_remote ttwu_move_affine ttwu_move_balance").split()


@dataclass
class Domain:
    name: str
    cpus: object
    values: dict = field(default_factory=dict)


@dataclass
class Cpu:
    values: dict = field(default_factory=dict)
    domains: list = field(default_factory=list)


def mask(cpus, width):
    bits = (1 << cpus.stop) - (1 << cpus.start) if isinstance(cpus, range) else sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xffffffff:08x}" for shift in reversed(range(0, width, 32)))


def dump(cpus, timestamp, version=17):
    """CPUS maps numbers to Cpu. A field that is not given is 0."""
    lines = [f"version {version}", f"timestamp {timestamp}"]
    names, width, masks = domain_fields(version), max(cpus) + 1, {}
    for number, cpu in sorted(cpus.items()):
        assert cpu.values.keys() <= set(CPU_FIELDS)
        lines.append(f"cpu{number} " + " ".join(str(cpu.values.get(name, 0)) for name in CPU_FIELDS))
        for position, domain in enumerate(cpu.domains):
            assert domain.values.keys() <= set(names)
            if domain.cpus not in masks:
                masks[domain.cpus] = mask(domain.cpus, width)
            label = f"{domain.name} " if version >= 17 else ""
            numbers = " ".join(str(domain.values.get(name, 0)) for name in names)
            lines.append(f"domain{position} {label}{masks[domain.cpus]} {numbers}")
    return "\n".join(lines) + "\n"


def from_zero(cpus, jiffies=1000, version=17):
    """Two dumps, between which every counter grows from 0 to its value in CPUS."""
    zeroed = {n: Cpu({}, [Domain(domain.name, domain.cpus) for domain in cpu.domains]) for n, cpu in cpus.items()}
    return dump(zeroed, 2**32, version) + dump(cpus, 2**32 + jiffies, version)


def big_host(n_cpus):
    """Two dumps of a host with four levels of domains, on which CPU n waited for n microseconds."""
    def cpu(n):
        sizes = {"SMT": 2, "MC": 16, "PKG": 128, "NUMA": n_cpus}
        return Cpu({"sched_count": 10, "run_delay": 1000 * n},
                   [Domain(name, range(n - n % size, n - n % size + size), {"busy_lb_count": n})
                    for name, size in sizes.items()])
    return from_zero({n: cpu(n) for n in range(n_cpus)})


def parse_dumps(text):
    """Returns (timestamp, CPUs) for each dump. A domain's `cpus` is its mask."""
    dumps = []
    for first, *rest in map(str.split, text.splitlines()):
        if first == "version":
            version = int(rest[0])
        elif first == "timestamp":
            dumps.append((int(rest[0]), {}))
        elif first.startswith("cpu"):
            cpu = dumps[-1][1][int(first[3:])] = Cpu(dict(zip(CPU_FIELDS, map(int, rest))))
        else:
            name = rest.pop(0) if version >= 17 else None
            cpu.domains.append(Domain(name, rest[0], dict(zip(domain_fields(version), map(int, rest[1:])))))
    return dumps


def tables(text):
    """The tables of a report or diff in order, as (title after "CPU: ", {label: cells})."""
    found = []
    for line in text.splitlines():
        if line.startswith("CPU: "):
            found.append((line[5:], {}))
        elif found and line[65:67] == ": ":
            found[-1][1][line[:65].strip()] = line[67:].translate(str.maketrans(",|()$", "     ")).split()
    return found


def notes(text):
    return "\n".join(line for line in text.splitlines() if line.startswith("Note: "))


def waiting_before_and_after(boot, name):
    """Two rates, from the guest's files NAME-0 to NAME-3. Each has /proc/uptime and some threads' schedstat."""
    def account(number):
        uptime, *threads = map(str.split, boot.read(f"{name}-{number}").splitlines())
        return float(uptime[0]), sum(int(thread[1]) for thread in threads)

    return [(end[1] - start[1]) / (end[0] - start[0]) for start, end in [map(account, (0, 1)), map(account, (2, 3))]]
