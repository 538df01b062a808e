"""The nightly run by implicit: ALS with as many factors as ours, recommend over as many candidates, pipelined ZADD.

It reads SQL by the product's own fast path and holds out the same decisions. Neighbours share their candidates, whose
genders suit them. It checks no age or distance, learns from likes alone, and scores one direction.
"""

import django
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits


def main() -> None:
    django.setup()
    from cmb.redis.client import get_bulk_client
    from matching.feed.recommendations import PART
    from matching.learning.market import read_decisions
    from matching.learning.numeric.evaluation import auc
    from matching.learning.numeric.newton import WIDTH
    from matching.learning.numeric.pools import TILE
    from matching.learning.rankers import POOL
    from matching.learning.training import HELD_OUT_SHARE, MOST_HELD_OUT
    from matching.people.indexing import last_profile_id
    from matching.people.models import Profile

    choices, size = read_decisions()[0], last_profile_id() + 1
    is_held = choices.pair_hashes() < min(HELD_OUT_SHARE, MOST_HELD_OUT / len(choices))
    decided, likes = (
        sparse.csr_matrix((np.ones(len(some), np.float32), (some.viewers, some.candidates)), (size, size))
        for some in (choices, choices[choices.liked & ~is_held])
    )
    with threadpool_limits(1, "blas"):  # As implicit asks, since it has threads of its own.
        als = AlternatingLeastSquares(WIDTH, random_state=0)
        als.fit(likes, show_progress=False)
    pipeline, held = get_bulk_client().pipeline(transaction=False), choices[is_held]
    scores = (als.user_factors[held.viewers] * als.item_factors[held.candidates]).sum(axis=1)
    pipeline.set("implicit:auc", auc(scores, held.liked) or 0)
    people = Profile.objects.filter(status="active").order_by("cell")
    ids, genders, seeks = np.array(people.values_list("pk", "gender", "seeks")).T
    for gender, sought in set(zip(genders.tolist(), seeks.tolist(), strict=True)):
        users = np.flatnonzero((genders == gender) & (seeks == sought))
        suitable = np.flatnonzero((genders & sought > 0) & (seeks & gender > 0))
        for start in range(0, len(users) if len(suitable) else 0, TILE):
            rows = users[start : start + TILE]
            middle = int(np.searchsorted(suitable, rows[len(rows) // 2]))
            first = max(0, min(middle - POOL // 2, len(suitable) - POOL))
            some, items = ids[rows], np.sort(ids[suitable[first : first + POOL]])
            lists, _ = als.recommend(some, decided[some], N=PART, items=items)
            for user, listed in zip(some.tolist(), lists.tolist(), strict=True):
                pipeline.delete(f"implicit:{user}")
                pipeline.zadd(f"implicit:{user}", dict(zip(listed, range(PART, 0, -1), strict=False)))
            pipeline.execute()


if __name__ == "__main__":
    main()
