"""`save --cgroup` and `save --incident`. Names are searched for in the decoded file, not through perfcmpctl."""
import ctypes
import io
import sqlite3

import pytest

from harness.paths import SOURCE

SAMPLE = SOURCE / "tests/data/recording/sample.pcmp"
DEPLOY = SOURCE / "tests/data/recording/deploy.pcmp"
POD = "shop/web-5f6c7b9d44-q8wzt"
DICTIONARY_KIND, PREAMBLE_NUMBERS, CHECKSUM_SIZE = 3, 11, 4


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
    return value | byte << shift


def block(stream, dictionary=b""):
    size = varint(stream)
    stored = stream.read(varint(stream))
    if len(stored) == size:
        return stored
    zstd, text, n = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(size), ctypes.c_size_t
    zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zstd.ZSTD_createDCtx())
    written = zstd.ZSTD_decompress_usingDict(context, text, n(size), stored, n(len(stored)), dictionary,
                                             n(len(dictionary)))
    zstd.ZSTD_freeDCtx(context)
    assert written == size
    return text.raw


def names_in(path):
    """Those of every dictionary and epoch, as src/store/epoch-layout.h has them."""
    database = sqlite3.connect(f"file:{path}?immutable=1", uri=True)
    records = database.execute(f"SELECT key >> 56, data FROM records WHERE key >> 56 >= {DICTIONARY_KIND} ORDER BY key")
    dictionaries, texts = {0: b""}, []
    for kind, data in records.fetchall():
        stream = io.BytesIO(data)
        if kind == DICTIONARY_KIND:
            number = varint(stream)
            dictionaries[number] = block(stream)
        else:
            version, *_, sections, number = (varint(stream) for _ in range(PREAMBLE_NUMBERS))
            stream.read(CHECKSUM_SIZE)
            # The sizes of the parts, and that of the dictionary.
            for _ in range(sections.bit_count() + 2 if version >= 3 else 0):
                varint(stream)
            texts.append(block(stream, dictionaries[number] if version < 3 else b""))
    database.close()
    return {name.decode() for text in [*dictionaries.values(), *texts] for name in text.split(b"\0")}


def assert_absent(names, path):
    everything = "\0".join(names_in(path)).encode() + path.read_bytes()
    assert len(names) > 3 and [name for name in names if name.encode() in everything] == []


def rows(ctl, path):
    return {row["path"]: row for row in ctl.json("cgroups", "-i", path)["cgroups"]}


def test_no_other_path_label_command_or_symbol_is_in_the_file(ctl, tmp_path):
    cut = tmp_path / "cut.pcmp"
    before = rows(ctl, SAMPLE)
    chosen = next(path for path, row in before.items() if (row["label"] or "").startswith("team1/"))
    ctl("save", "-i", SAMPLE, "-o", cut, "--cgroup", chosen)

    own = ctl("profile", "-i", SAMPLE, "--cgroup", chosen, "--json")
    assert own.replace(str(SAMPLE), str(cut)) == ctl("profile", "-i", cut, "--cgroup", chosen, "--json")
    others = {name for name in names_in(SAMPLE) if name.startswith(("/kubepods", "team", "handle_", "lib"))
              and name != chosen and not name.startswith("team1/") and name not in own}
    assert {name[:3] for name in others} == {"/ku", "tea", "han", "lib"}
    assert_absent(others | {path.rsplit("/", 1)[1] for path in before if not chosen.startswith(path)}, cut)

    after = rows(ctl, cut)
    assert after[chosen] == before[chosen]
    for name in "cpu_time_ns", "run_delay_ns":
        assert after["/"][name] == before["/"][name]
    assert (ctl.json("timeline", "--cpus", "-i", cut)["series"] ==
            ctl.json("timeline", "--cpus", "-i", SAMPLE)["series"])

    # All three cgroups run the same command, so its name stays, but only in the chosen one's rows.
    lines = [line for line in ctl("profile", "-i", cut, "-s", "cgroup,comm").splitlines() if "service0" in line]
    assert len(lines) == 1 and "(other)" not in lines[0]


def causes(ctl, path):
    victim, = ctl.json("why", "-i", path, "--incident", 2, "--cgroup", POD)["victims"]
    by_kind = {}
    for cause in victim["causes"]:
        by_kind[cause["kind"]] = by_kind.get(cause["kind"], 0) + cause["ns"]
    return by_kind


def test_an_incident_is_saved_for_its_victim_without_its_neighbours_names(ctl, tmp_path):
    cut = tmp_path / "cut.pcmp"
    ctl("save", "-i", DEPLOY, "-o", cut, "--incident", 2, "--cgroup", POD)
    assert_absent({"etl", "docker", "web.service", "db.service", "system.slice", "x2k9p", "podaaaaaaaa"}, cut)
    assert [incident["id"] for incident in ctl.json("alerts", "-i", cut)["incidents"]] == [2]
    assert "left out" in ctl("alerts", "-i", cut)
    assert causes(ctl, cut) == causes(ctl, DEPLOY) and causes(ctl, cut)["neighbour"] > 10**9


def test_cgroups_add_up_and_the_incidents_of_others_are_left_out(ctl, tmp_path):
    cut = tmp_path / "cut.pcmp"
    ctl("save", "-i", DEPLOY, "-o", cut, "--cgroup", "web.service", "--cgroup", "etl")
    assert_absent({"shop", "kubepods", "nginx", "db.service"}, cut)
    assert {"web.service", "etl"} <= names_in(cut)
    assert ctl.json("alerts", "-i", cut)["incidents"] == []


@pytest.mark.parametrize("query, member", [("cgroups", "cgroups"), ("alerts", "incidents"), ("diff", "cgroups"),
                                           ("why", "victims")])
def test_an_incident_is_saved_with_the_time_before_it(ctl, tmp_path, query, member):
    cut = tmp_path / "cut.pcmp"
    ctl("save", "-i", DEPLOY, "-o", cut, "--incident", 2)
    saved, original = (ctl.json(query, "-i", path, "--incident", 2)[member] for path in (cut, DEPLOY))
    assert saved and saved == original


@pytest.mark.parametrize("chosen, keeps_victim", [(POD, True), ("web.service", False)])
def test_the_incident_that_is_asked_for_stays_with_its_chosen_victims(ctl, tmp_path, chosen, keeps_victim):
    cut = tmp_path / "cut.pcmp"
    ctl("save", "-i", DEPLOY, "-o", cut, "--incident", 2, "--cgroup", chosen)
    (saved,), (original,) = (ctl.json("alerts", "-i", path)["incidents"] for path in (cut, DEPLOY))
    victim = original["victims"][0]["path"]
    assert saved["victims"] == [{"path": victim}] * keeps_victim
    assert (ctl.json("why", "-i", cut, "--incident", 2)["victims"][0]["path"] == victim) == keeps_victim


def test_a_pattern_that_names_nothing_saves_nothing(ctl, tmp_path):
    assert "matches 'nothing'" in ctl.error("save", "-i", DEPLOY, "-o", tmp_path / "a.pcmp", "--cgroup", "nothing")
    assert list(tmp_path.iterdir()) == []
