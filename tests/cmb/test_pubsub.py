import asyncio
from contextlib import suppress

import pytest
from redis import RedisError

from benchmarks.replicated import port_of, redis_sentinels
from cmb.redis.client import connect
from cmb.redis.pubsub import Listener, publish


@pytest.mark.cluster
def test_a_listener_follows_a_sentinel_failover():
    async def follow(url, primary):
        heard, client = [], connect(url)
        listener = Listener(url, lambda *message: heard.append(message))
        listener.subscribe("news")
        running = asyncio.create_task(listener.run())

        async def repeat_until_heard(text):
            while ("news", text) not in heard:
                with suppress(RedisError):
                    await asyncio.to_thread(publish, client, [("news", text)])
                await asyncio.sleep(0.1)

        async with asyncio.timeout(60):
            await repeat_until_heard("before")
            primary.kill()
            await repeat_until_heard("after")
        running.cancel()
        return heard

    with redis_sentinels() as (sentinel, primary, _):
        heard = asyncio.run(follow(f"redis+sentinel://127.0.0.1:{port_of(sentinel)}/cmb", primary))
    assert ("news", "") in heard[heard.index(("news", "before")) :]  # It is told that it may have missed some.
