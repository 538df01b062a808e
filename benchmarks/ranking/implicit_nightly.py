"""The usual nightly run: implicit's ALS at its defaults, its recommend for everyone, and one pipelined ZADD each.

It reads SQL by the product's own fast path, and scores only the genders that suit each other.
"""

import django
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

USERS_PER_CALL = 5000


def main() -> None:
    django.setup()
    from cmb.redis.client import get_bulk_client
    from matching.feed.recommendations import PART
    from matching.learning.market import read_decisions
    from matching.people.indexing import last_profile_id
    from matching.people.models import Profile

    choices, size = read_decisions()[0], last_profile_id() + 1
    decided, likes = (
        sparse.csr_matrix((np.ones(len(some), np.float32), (some.viewers, some.candidates)), (size, size))
        for some in (choices, choices[choices.liked])
    )
    with threadpool_limits(1, "blas"):  # As implicit asks, since it has threads of its own.
        als = AlternatingLeastSquares(random_state=0)
        als.fit(likes, show_progress=False)
    ids, genders, seeks = np.array(Profile.objects.filter(status="active").values_list("pk", "gender", "seeks")).T
    pipeline = get_bulk_client().pipeline(transaction=False)
    for gender, sought in set(zip(genders.tolist(), seeks.tolist(), strict=True)):
        users = ids[(genders == gender) & (seeks == sought)]
        items = np.sort(ids[(genders & sought > 0) & (seeks & gender > 0)])
        for start in range(0, len(users) if len(items) else 0, USERS_PER_CALL):
            some = users[start : start + USERS_PER_CALL]
            lists, _ = als.recommend(some, decided[some], N=PART, items=items)
            for user, listed in zip(some.tolist(), lists.tolist(), strict=True):
                pipeline.delete(f"implicit:{user}")
                pipeline.zadd(f"implicit:{user}", dict(zip(listed, range(PART, 0, -1), strict=False)))
            pipeline.execute()


if __name__ == "__main__":
    main()
