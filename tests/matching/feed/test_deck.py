import random

import pytest

from matching.feed.deck import MOST_MUTUAL_FRIENDS, TOP, DealtCard, Deck, drop_unserved


@pytest.fixture
def deck(redis):
    deck = Deck(redis, 1)
    generation = deck.start(5, replacing=0).generation
    deck.append(generation, [DealtCard(one, one - 12, 7) for one in (10, 11, 12, 13)], more=True)
    return deck


def read(deck, after=TOP, count=9):
    return [card[0] for card in deck.read(after, count).cards]


def test_finding_leaves_cards_and_taking_removes_them(deck):
    read(deck, count=2)
    assert deck.sources_served() == {10: -2, 11: -1}
    assert read(deck) == [10, 11, 12, 13]
    deck.take([10, 99, 13])
    assert read(deck) == [11, 12]


def test_card_that_two_reads_returned_cannot_be_withdrawn(deck):
    deck.read(TOP, 2)
    generation = deck.read(TOP, 4).generation
    assert deck.withdraw(generation + 1, [13]) == []
    assert deck.withdraw(generation, [11, 12]) == [(11, -1, 7)]
    assert read(deck) == [10, 11, 13]


def test_card_dealt_twice_keeps_its_place(deck):
    deck.append(deck.contents().generation, [DealtCard(14, 1), DealtCard(10, 1)], more=True)
    assert read(deck) == [10, 11, 12, 13, 14]


def test_only_the_first_of_two_restarts_counts(deck):
    old = deck.contents().generation
    assert deck.start(6, replacing=old) == deck.start(7, replacing=old)
    deck.append(old, [DealtCard(14, 1)], more=True)
    window = deck.read(TOP, 9)
    assert (window.stamp, window.cards) == (6, [])


def test_refresh_keeps_what_was_served(deck):
    deck.read(TOP, 2)
    assert drop_unserved(deck.client, [1, 2]) == [1]
    assert deck.contents()[1:] == (0, [10, 11], 1)


def test_cards_put_first_are_behind_a_cursor(deck):
    cursor = deck.read(TOP, 1).position_of(0)
    for one in (20, 21, 12):
        deck.put_first(DealtCard(one, -2))
    assert read(deck, count=4) == [12, 21, 20, 10]
    assert read(deck, cursor) == [11, 13]


def test_running_low_is_said_once_between_deals(deck):
    assert [deck.read(TOP, count, low_water=2).ran_low for count in (2, 3, 3)] == [False, True, False]
    deck.append(deck.contents().generation, [], more=True)
    assert deck.read(TOP, 3, low_water=2).ran_low


def test_the_largest_values_survive_and_the_deck_expires(redis):
    deck = Deck(redis, 1)
    deck.append(deck.start(2**40 + 1, replacing=0).generation, [DealtCard(2**32 - 1, 32767, 5000)], more=True)
    drop_unserved(redis, [2])
    deck.take([5])
    window = deck.read(TOP, 9)
    assert (window.stamp, window.cards) == (2**40 + 1, [(2**32 - 1, 32767, MOST_MUTUAL_FRIENDS)])
    assert redis.ttl(*deck.keys) > 0


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_two_plain_lists(redis, seed):
    chance, deck = random.Random(seed), Deck(redis, 1)
    generation, cursor, behind, ahead = deck.start(1, replacing=0).generation, TOP, [], []
    for _ in range(300):
        some = chance.sample(range(1, 60), chance.randrange(1, 8))
        action = chance.choice(["append", "append", "take", "read", "read", "first", "drop"])
        if action == "append":
            deck.append(generation, [DealtCard(one, 1) for one in some], more=True)
            ahead += [one for one in some if one not in behind + ahead]
        elif action == "take":
            assert list(deck.sources_served()) == behind
            deck.take(some)
            behind, ahead = ([one for one in part if one not in some] for part in (behind, ahead))
        elif action == "read":
            window = deck.read(cursor, len(some))
            assert ([card[0] for card in window.cards], window.skipped) == (ahead[: len(some)], len(behind))
            cursor = window.position_of(len(window.cards) - 1) if window.cards else cursor
            behind, ahead = behind + ahead[: len(some)], ahead[len(some) :]
        elif action == "first" and cursor != TOP:
            deck.put_first(DealtCard(some[0], 1))
            behind, ahead = ([one for one in part if one != some[0]] for part in (behind, ahead))
            behind.insert(0, some[0])
        elif action == "drop":
            drop_unserved(redis, [1])
            ahead = []
        assert deck.contents()[:3] == (generation, len(ahead), behind + ahead)
