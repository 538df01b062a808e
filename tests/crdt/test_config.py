import pytest
from django.core import checks

from benchmarks.crdt.nodes import farm_of
from benchmarks.servers import free_port
from crdt import Config, InvalidConfig
from crdt.commands.flags import duration
from crdt.farm.hashes import HASHES


@pytest.mark.parametrize(
    ("key", "hashes"),
    [
        (b"", [0, 0x811C9DC5, 0x811C9DC5]),
        (b"a", [0x3C2569B2, 0x050C5D7E, 0xE40C292C]),
        (b"user:42", [0xC7A6A375, 0xF7F67DB0, 0x2F6B7B82]),
    ],
)
def test_hashes_are_roshis(key, hashes):
    assert [HASHES[name](key) for name in ("murmur3", "fnv", "fnva")] == hashes


@pytest.mark.parametrize("name", HASHES)
def test_keys_lie_where_roshi_puts_them(trio, store_on, name):
    store = store_on(trio, hash=name.upper())
    store.insert([("user:42", "in", 1)])
    store.delete([("user:42", "out", 2)])
    assert trio[HASHES[name](b"user:42") % 3].contents() == {b"user:42+": [(b"in", 1)], b"user:42-": [(b"out", 2)]}


def test_farm_strings():
    farm = " a1 : 1,\n a2:2,, ;[::1]:3;rediss://me:p%2Cw@h/4 ; unix:///a%20b/r.sock?db=2"
    clusters = Config(farm).clusters
    assert [[str(shard) for shard in cluster] for cluster in clusters] == [
        ["a1:1", "a2:2"],
        ["[::1]:3"],
        ["h:6379/4"],
        ["/a b/r.sock/2"],
    ]
    assert (clusters[2][0].username, clusters[2][0].password, clusters[2][0].tls) == ("me", "p,w", True)


@pytest.mark.parametrize(
    "farm",
    [
        *("", "a:1;", "a", "a:65536", "a:1;a:1", "a:1,redis://a:1", "redis+cluster://a,redis://b", "redis://a/x"),
        *("http://:hunter2@a", "redis://:hunter2,x@a", "redis://a?pasword=hunter2", ":hunter2@a:1"),
        "redis+sentinel://:hunter2@a,b",
    ],
)
def test_bad_farm_strings_are_refused_without_showing_passwords(farm):
    with pytest.raises(InvalidConfig) as caught:
        Config(farm)
    assert "hunter2" not in str(caught.value)


def test_a_config_does_not_print_its_password():
    assert "hunter2" not in repr(Config("redis://:hunter2@a"))


@pytest.mark.parametrize(("quorum", "clusters", "needed"), [("51%", 1, 1), ("51%", 2, 2), ("51%", 3, 2), (3, 3, 3)])
def test_quorum(quorum, clusters, needed):
    config = Config(";".join(f"a:{n}" for n in range(clusters)), write_quorum=quorum)
    assert (config.writes_needed, config.reads_needed) == (needed, clusters - needed + 1)


def test_durations():
    assert list(map(duration, ["0", "50ms", "1m30.5s", "250µs"])) == pytest.approx([0, 0.05, 90.5, 0.00025])


@pytest.mark.parametrize(
    "options",
    [
        *({"WRITE_QUORUM": quorum} for quorum in (0, 2, "0%", "101%", "most")),
        *({"HASH": "md5"}, {"MAX_SIZE": 0}, {"MAX_SIZE": "9"}, {"READ_TIMEOUT": 0}, {"PERFIX": ""}, {"FARM": None}),
    ],
)
def test_a_bad_setting_fails_the_system_check(settings, options):
    settings.CRDT = {"FARM": "127.0.0.1:1", **options}
    assert [message.id for message in checks.run_checks(tags=["crdt"])] == ["crdt.E001"]


def deploy_checks(settings, farm):
    settings.CRDT = {"FARM": farm}
    return {message.id: message.msg for message in checks.run_checks(tags=["crdt"], include_deployment_checks=True)}


def test_deploy_checks_name_the_shard(settings, nodes, monkeypatch):
    down = f"127.0.0.1:{free_port()}"
    assert deploy_checks(settings, farm_of(*nodes)) == {}
    assert down in deploy_checks(settings, f"{nodes[0].address};{down}")["crdt.W001"]
    assert "same Redis" in deploy_checks(settings, f"{nodes[0].address};localhost:{nodes[0].port}")["crdt.E002"]
    monkeypatch.setattr("crdt.farm.health.OLDEST_REDIS", (99, 0))
    assert deploy_checks(settings, nodes[0].address)["crdt.E002"].startswith(f"{nodes[0].address} runs Redis")
