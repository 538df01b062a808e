"""The steps under "Training outside" in docs/batch-files.md, with an SVD in place of Spark."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.people import person


def train(decisions, folder):
    likes = [row for row in pq.read_table(decisions).to_pylist() if row["decision"] == "like"]
    users, rows = np.unique([row["profile_number"] for row in likes], return_inverse=True)
    items, columns = np.unique([row["candidate_number"] for row in likes], return_inverse=True)
    liked = np.zeros((len(users), len(items)))
    liked[rows, columns] = 1
    left, sizes, right = np.linalg.svd(liked)
    for name, numbers, factors in (("users", users, left[:, :2] * sizes[:2]), ("items", items, right[:2].T)):
        (folder / name).mkdir()
        table = {"id": pa.array(numbers, pa.int32()), "features": pa.array(factors.tolist(), pa.list_(pa.float32()))}
        pq.write_table(pa.table(table), folder / name / "part-00000.snappy.parquet")


def test_vectors_trained_on_an_export_order_the_feed(town, load, run, tmp_path):
    people = {name: person(external_id=name) for name in "abcdefuvwxyz"}
    # a, b and c like u, v and w; d, e and f like x, y and z. Yet a has not met w, nor d z.
    tastes = {"a": "uv", "b": "uvw", "c": "uvw", "d": "xy", "e": "xyz", "f": "xyz"}
    likes = "".join(f"{one},{other},like\n" for one, others in tastes.items() for other in others)
    load("decisions", "profile_id,candidate_id,decision\n" + likes)

    run("export_decisions", "decisions.parquet")
    train(tmp_path / "decisions.parquet", tmp_path)
    run("load_vectors", "users", "--model", "als", "--side", "user", "--ids", "number")
    run("load_vectors", "items", "--model", "als", "--side", "item", "--ids", "number")

    assert (people["a"].feed()[0], people["d"].feed()[0]) == (people["w"].id, people["z"].id)
