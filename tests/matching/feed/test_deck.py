import pytest

from matching.feed.deck import TOP, DealtCard, Deck, drop_unserved, position_of


@pytest.fixture(params=["redis", "fake_redis"])
def deck(request):
    deck = Deck(request.getfixturevalue(request.param), 1)
    deck.start(5, replacing=0)
    deck.append(deck.contents()[0], [DealtCard(one, one - 12, 4095) for one in (10, 11, 12, 13)], more=True)
    return deck


def test_taking_cards_returns_their_sources(deck):
    assert deck.take([10, 99, 13]) == {10: -2, 13: 1}
    assert deck.read(TOP, 9).candidates == [11, 12]


def test_card_dealt_twice_keeps_its_place(deck):
    deck.append(deck.contents()[0], [DealtCard(14, 1), DealtCard(10, 1)], more=True)
    assert deck.read(TOP, 9).candidates == [10, 11, 12, 13, 14]


def test_only_the_first_of_two_restarts_counts(deck):
    old = deck.contents()[0]
    deck.start(6, replacing=old)
    deck.start(7, replacing=old)
    deck.append(old, [DealtCard(14, 1)], more=True)
    window = deck.read(TOP, 9)
    assert (window.stamp, window.candidates) == (6, [])


def test_refresh_keeps_what_was_served(deck):
    deck.read(TOP, 2)
    assert drop_unserved(deck.client, [1, 2]) == [1]
    assert deck.contents()[1:] == (0, [10, 11])


def test_cards_put_first_are_behind_a_cursor(deck):
    cursor = position_of(deck.read(TOP, 1).scores[-1])
    for one in (20, 21, 22):
        deck.put_first(DealtCard(one, -2))
    assert deck.read(TOP, 4).candidates == [22, 21, 20, 10]
    assert deck.read(cursor, 9).candidates == [11, 12, 13]
    assert deck.source_of(22) == -2


def test_positions_keep_all_their_digits(redis):
    deck = Deck(redis, 1)
    deck.start(5, replacing=0)
    redis.hset(deck.keys[1], "last", 9_000_000)
    deck.append(deck.contents()[0], [DealtCard(10, 32767, 4093)], more=True)
    (score,) = deck.read(9_000_000, 9).scores
    assert (position_of(score), score % 4096, deck.source_of(10)) == (9_000_001, 4093, 32767)
    assert all(redis.ttl(key) > 0 for key in deck.keys)
