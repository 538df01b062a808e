import asyncio

import pytest
from asgiref.sync import async_to_sync

from benchmarks.servers import wait_until
from crdt import InvalidInput


def test_every_method_has_a_twin(store):
    async def use():
        await asyncio.gather(*(store.ainsert([("k", str(n), n)]) for n in range(20)))
        await store.adelete([("k", "19", 19)])
        assert await store.aselect(["k"], limit=1) == [[(b"k", b"18", 18)]]
        assert await store.aselect_merged(["k", "l"], limit=1, backwards=True) == [(b"k", b"0", 0)]
        assert await store.ascore([("k", "3"), ("k", "19")]) == [3, None]
        assert await store.anth([("k", 18)]) == [(b"k", b"0", 0)]
        assert await store.arandom(["l"]) == [None]
        with pytest.raises(InvalidInput):
            await store.acount("k")
        await store.aclose()
        await store.adrop(["k"])
        assert await store.acount(["k"]) == [0]

    asyncio.run(use())


def test_the_loop_turns_while_redis_hangs_and_a_cancelled_call_upsets_no_other(nodes, store_on):
    store = store_on(nodes[0])

    async def use():
        await store.ainsert([("k", "m", 1)])
        with nodes[0].frozen(), pytest.raises(TimeoutError):
            await asyncio.wait_for(store.acount(["other"]), 0.02)
        return await store.acount(["k"])

    assert asyncio.run(use()) == [1]


def test_views_under_wsgi_leave_no_connection_behind(nodes, store_on):
    store, before = store_on(nodes[0]), len(nodes[0].client.client_list())
    for _ in range(5):
        assert async_to_sync(store.acount)(["k"]) == [0]
    wait_until(lambda: len(nodes[0].client.client_list()) <= before, "the connections to close")
