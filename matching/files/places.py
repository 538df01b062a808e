"""Finds coordinates that are impossible, or in each other's column."""

from cmb.batch.batch import Batch

SWAPPED = "latitude and longitude seem swapped"
UNLESS = "(if the place is right, pass --trust-coordinates)"
ANTARCTICA = -60
# A place is suspect if this many times more of the file's people live at its mirror image.
CROWD = 20


def check_places(batch: Batch, *, trust: bool) -> None:
    batch.reject(
        "abs(latitude) > 90 AND abs(latitude) <= 180 AND abs(longitude) <= 90", "latitude", f"is beyond 90: {SWAPPED}"
    )
    batch.reject("abs(latitude) > 90", "latitude", "is not between -90 and 90")
    if trust:
        return
    batch.reject("latitude = 0 AND longitude = 0", "latitude", f"with a longitude of 0 stands for no place {UNLESS}")
    # Swapping puts the Americas' east coast in Antarctica, even when the whole file is swapped.
    in_antarctica = f"latitude < {ANTARCTICA} AND longitude BETWEEN {ANTARCTICA} AND 70 AND latitude > -90"
    batch.reject(in_antarctica, "latitude", f"is in Antarctica: {SWAPPED} {UNLESS}")
    batch.execute("""CREATE TABLE degrees AS
        SELECT floor(latitude) AS north, floor(longitude) AS east, count(*) AS people FROM rows GROUP BY ALL""")
    batch.reject(
        f"""(floor(latitude), floor(longitude)) IN (
            SELECT (here.north, here.east) FROM degrees here
            JOIN degrees mirror ON mirror.north = here.east AND mirror.east = here.north
            WHERE mirror.people >= {CROWD} * here.people AND abs(here.north - here.east) > 3)""",
        "latitude",
        f"is far from the others, and among them the other way round: {SWAPPED} {UNLESS}",
    )
