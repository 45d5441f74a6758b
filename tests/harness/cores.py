"""What each family of CPU cores would count, for a load with given topdown shares.

These run the vendors' formulas backwards, by raw encoding, and share nothing with the product's catalogue. A model
returns {config: events per cycle}. Each correction term is large enough that leaving it out shows.
"""
from dataclasses import dataclass


@dataclass(frozen=True)
class Shares:
    """Fractions of all slots: the four of level 1, which add up to 1, and one child of each."""
    ret: float
    bad: float
    fe: float
    be: float
    heavy: float
    mispredicts: float
    latency: float
    memory: float

    def level1(self):
        return {"retiring": self.ret, "bad_speculation": self.bad, "frontend_bound": self.fe, "backend_bound": self.be}

    def level2(self):
        return {"heavy_operations": self.heavy, "light_operations": self.ret - self.heavy,
                "branch_mispredicts": self.mispredicts, "machine_clears": self.bad - self.mispredicts,
                "fetch_latency": self.latency, "fetch_bandwidth": self.fe - self.latency,
                "memory_bound": self.memory, "core_bound": self.be - self.memory}

    def times(self, factor):
        return Shares(*(factor * share for share in vars(self).values()))


def _clears(s):
    return {0xc5: s.mispredicts / 20, 0x10401c3: (s.bad - s.mispredicts) / 20}


def _stalls(s, store_bound):
    total, one_port, two_ports, stores = 0.4, 0.1, 0.15, 0.02
    memory = s.memory / s.be * (total + one_port + s.ret * two_ports + stores) - stores
    return {0x140014a3: memory, 0x40004a3: total, 0x2a6: one_port, 0x4a6: two_ports, store_bound: stores}


def _four_wide(s, smt, recovery):
    """With SMT, the sibling is idle for a quarter of the time."""
    slots = 2 * (1 + 0.25) if smt else 4
    return slots, {0x3c: 1, 0x13c: 0.01, 0x23c: 0.0025, 0x2c2: s.ret * slots, 0x19c: s.fe * slots,
                   0x10e: (s.ret + 0.75 * s.bad) * slots, recovery: 0.25 * s.bad * slots / 4,
                   0x400019c: s.latency * slots / 4, **_clears(s)}


def skylake(s, smt):
    slots, events = _four_wide(s, smt, 0x10d)
    fused = 0.1 * events[0x2c2]
    return {**events, **_stalls(s, 0x40a6), 0x4c2: fused, 0xc0: events[0x2c2] + fused - s.heavy * slots}


def broadwell(s, smt):
    slots, events = _four_wide(s, smt, 0x100030d)
    ipc, total, stores, empty, executing = events[0x2c2], 0.4, 0.02, 0.05, (0.6, 0.4, 0.2)
    stalls = total + executing[0] - executing[2 if ipc > 1.8 else 1] - (empty if s.latency > 0.1 else 0) + stores
    return {**events, 0xc0: ipc, 0x3079: s.heavy * slots * events[0x10e] / events[0x2c2], 0x40004a3: total,
            0x60006a3: s.memory / s.be * stalls - stores, 0x8a2: stores, 0x15e: empty,
            **dict(zip((0x10001b1, 0x20001b1, 0x30001b1), executing))}


def icelake(s, smt):
    slots = 5 * (0.7 if smt else 1)
    dropped, clears, issued, mite = 0.01 * slots, 0.004 * slots, (s.ret + s.bad) * slots, 0.5
    return {0x3c: 1, 0xc0: 1, 0x1a4: slots, 0x2c2: s.ret * slots, 0x19c: s.fe * slots + dropped, 0x100d: dropped,
            0x2a4: s.be * slots - 5 * clears, 0x104010d: clears, 0x500019c: (s.latency * slots + dropped) / 5,
            0x10e: issued, 0x3079: 0.6 * s.heavy * issued / s.ret, 0x479: mite, 0x1000156: 0.1,
            0x156: 0.1 + 0.4 * s.heavy * mite / s.ret, **_clears(s), **_stalls(s, 0x20040a6)}


def _cove(s, slots):
    return {0x3c: 1, 0xc0: 1, 0x1a4: slots, 0x2c2: s.ret * slots, 0x2a4: s.be * slots, 0x1c2: s.heavy * slots,
            0x8a4: s.mispredicts * slots, 0x10a4: s.memory * slots}


def golden_cove(s, smt):
    slots = 6 * (0.7 if smt else 1)
    dropped = 0.01 * slots
    return {**_cove(s, slots), 0x19c: s.fe * slots + dropped, 0x10ad: dropped,
            0x600019c: (s.latency * slots + dropped) / 6}


def lion_cove(s, smt):
    return {**_cove(s, 8), 0x19c: s.fe * 8, 0x49c: s.latency}


def _mont(width, frontend, backend, retiring):
    def model(s, smt):
        slots = {frontend: s.fe, backend: s.be, retiring: s.ret, 0x73: s.bad, 0x7271: s.latency,
                 0x8d71: s.fe - s.latency, 0x473: s.mispredicts, 0x373: s.bad - s.mispredicts, 0x174: s.be - s.memory}
        return {0x3c: 1, 0xc0: 1, **{config: share * width for config, share in slots.items()}}
    return model


gracemont = _mont(5, 0x71, 0x74, 0xc2)
crestmont = _mont(6, 0x71, 0x74, 0x72)
skymont = _mont(8, 0x19c, 0x2a4, 0x2c2)


def _zen(width, nothing_from_frontend, resyncs):
    """Whatever the four shares leave is the sibling's."""
    def model(s, smt):
        return {0x76: 1, 0xc0: 1, 0xc1: s.ret * width, 0x7aa: (s.ret + s.bad) * width, 0x1000001a0: s.fe * width,
                0x100001ea0: s.be * width, 0x1000060a0: (1 - s.ret - s.bad - s.fe - s.be) * width,
                nothing_from_frontend: s.latency, 0xc3: s.mispredicts / 20, resyncs: (s.bad - s.mispredicts) / 20,
                0x2d6: 0.5, 0xa2d6: 0.5 * s.memory / s.be, 0x1000000c2: s.heavy * width}
    return model


zen4 = _zen(6, 0x1060001a0, 0x96)
zen5 = _zen(8, 0x1080001a0, 0x19f)


def zen2(s, smt):
    return {0x76: 1, 0xc0: 4 * s.ret, 0xa9: s.fe, 0xc3: s.mispredicts / 20}


def neoverse_n1(s, smt):
    return {0x11: 1, 0x08: 4 * s.ret, 0x23: s.fe, 0x24: s.be}


def _neoverse(width, frontend_flush, extra_stall=0):
    """A mispredict flushes four cycles, which the stall events book to the front end and the back end."""
    def model(s, smt):
        mispredicts = 0.005
        used = s.ret + s.bad - 4 * mispredicts
        return {0x11: 1, 0x08: 1, 0x10: mispredicts, 0x3b: used * width, 0x3a: s.ret * width,
                0x3f: (1 - used) * width + extra_stall,
                0x3e: (s.fe + frontend_flush * mispredicts) * width + extra_stall,
                0x3d: (s.be + (4 - frontend_flush) * mispredicts) * width}
    return model


neoverse_n2 = _neoverse(5, 1)
neoverse_n2_erratum = _neoverse(5, 1, extra_stall=1)
neoverse_v1 = _neoverse(8, 4)
neoverse_v2 = _neoverse(8, 1)


def _neoverse_with_flushes(width):
    """The front end's stalls include whole cycles of recovery from a flush, which belong to bad speculation."""
    def model(s, smt):
        flushing = 0.4 * s.bad
        used = s.ret + s.bad - flushing
        return {0x11: 1, 0x08: 1, 0x8162: flushing, 0x3b: used * width, 0x3a: s.ret * width, 0x3f: (1 - used) * width,
                0x3e: (s.fe + flushing) * width, 0x3d: s.be * width}
    return model


neoverse_n3 = _neoverse_with_flushes(5)
neoverse_v3 = _neoverse_with_flushes(10)


def ampereone(s, smt):
    return {0x11: 1, 0x08: 1, 0x3a: 4 * s.ret, 0x3b: 4 * (s.ret + s.bad), 0x3d: 4 * s.be}
