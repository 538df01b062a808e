from redis.crc import key_slot

from cmb.redis.shards import TAGS, command, scatter


def test_each_tag_lies_in_its_own_range_of_slots():
    assert [key_slot(tag.encode()) * len(TAGS) // 16_384 for tag in TAGS] == list(range(24))


def test_replies_keep_their_order_and_one_error_spoils_no_other(redis):
    for tag in TAGS[1:]:
        redis.set(tag, tag)
    redis.sadd(TAGS[0], 1)
    error, *rest = scatter(redis, [command("GET", tag) for tag in TAGS])
    assert "WRONGTYPE" in str(error)
    assert rest == [tag.encode() for tag in TAGS[1:]]
