import random
import threading

import pytest

from matching.feed.recommendations import LONGEST_LIST, Recommendations


@pytest.mark.parametrize("client", ["redis", "fake_redis"])
def test_a_list_is_replaced_whole_and_in_order(request, client):
    client, shuffle = request.getfixturevalue(client), random.Random(1)
    lists = Recommendations(client, 1)
    for length in (1, 128, 129, 1000, 127, 256, 3, 0):
        listed = shuffle.sample(range(1, 2**31), length)
        lists.replace([(7, listed)])
        assert lists.read(7).tolist() == listed
        assert lists.read(7, 130).tolist() == listed[:130]
    assert client.keys() == []


def test_longest_list_fits_and_a_longer_one_is_refused(redis):
    lists = Recommendations(redis, 1)
    lists.replace([(7, range(LONGEST_LIST))])
    with pytest.raises(ValueError, match="at most"):
        lists.replace([(7, range(LONGEST_LIST + 1))])
    assert len(lists.read(7)) == LONGEST_LIST
    assert {redis.object("encoding", key) for key in redis.scan_iter()} == {b"listpack"}


def test_reader_never_sees_half_a_reload(redis):
    lists, versions = Recommendations(redis, 1), (list(range(700)), list(range(1000, 1300)))
    lists.replace([(7, versions[0])])
    writer = threading.Thread(target=lambda: [lists.replace([(7, versions[n % 2])]) for n in range(100)])
    writer.start()
    reads = [lists.read(7).tolist() for _ in range(200)]
    writer.join()
    assert all(read in versions for read in reads)


def test_clearing_a_model_leaves_the_others(fake_redis):
    for model in (1, 11):
        Recommendations(fake_redis, model).replace([(1, [2]), (11, [2])])
    Recommendations(fake_redis, 1).clear()
    assert [len(Recommendations(fake_redis, model).read(person)) for model in (1, 11) for person in (1, 11)] == [
        0,
        0,
        1,
        1,
    ]


def test_scripts_survive_being_forgotten(redis):
    redis.script_flush()
    Recommendations(redis, 1).replace([(1, [5]), (2, [6])])
    redis.script_flush()
    assert Recommendations(redis, 1).read(2).tolist() == [6]
