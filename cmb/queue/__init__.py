"""Background work: a priority queue on Redis, the jobs declared on it, and the worker that runs them."""
