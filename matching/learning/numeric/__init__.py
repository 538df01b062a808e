"""The mathematics, on arrays alone: no SQL and no Redis. It imports numba, so import it only where it is used."""
