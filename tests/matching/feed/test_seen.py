import numpy as np
import pytest

from matching.feed import history
from matching.feed.seen import Bloom, SeenFilter, _hashes
from tests.people import crowd


def test_hashes_are_pinned_since_stored_filters_depend_on_them():
    assert _hashes([0, 1, 2**31 - 1]).tolist() == [
        [3628889788, 3483432925],
        [2938686206, 2291508213],
        [3727458206, 2000995931],
    ]


@pytest.mark.parametrize("client", ["redis", "fake_redis"])
def test_adding_in_redis_sets_the_same_bits_as_building(request, client):
    structure = SeenFilter(request.getfixturevalue(client), 1)
    structure.replace([])
    structure.add(list(range(1, 41)))
    structure.add(list(range(30, 61)))
    assert structure.read() == Bloom.of(range(1, 61))


def test_missing_filter_stays_unknown(fake_redis):
    structure = SeenFilter(fake_redis, 1)
    assert not structure.add([5])
    assert structure.read() is None


@pytest.mark.parametrize("count", [10, 297, 298, 609, 4970, 20_000])
def test_nobody_is_forgotten_and_few_are_wrongly_claimed(count):
    bloom = Bloom.of(range(count))
    assert bloom.contains(np.arange(count)).all()
    assert bloom.contains(np.arange(count, count + 100_000)).mean() <= 0.005
    assert len(bloom.packed) <= 512 + 3 * count


def test_filter_reports_when_it_has_outgrown_its_size(redis):
    structure = SeenFilter(redis, 1)
    small = structure.replace(range(290))
    assert not structure.add([1000])
    assert structure.add(list(range(2000, 3200)))
    assert structure.read().size == small.size < Bloom.of(range(300)).size


def test_filter_that_missed_a_write_is_repaired_by_the_next_deal(town, redis_down):
    viewer, seen, unseen = crowd(3)
    history.seen_by(viewer.pk)
    with redis_down():
        viewer.see([seen.id])
    assert not history.seen_by(viewer.pk).contains([seen.pk])[0]
    assert viewer.feed() == [unseen.id]
    assert history.seen_by(viewer.pk).contains([seen.pk])[0]
