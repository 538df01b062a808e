from cmb import indexes
from cmb.queue import durable

indexes.register(indexes.Index("job queues", 1, ["queue:{*"], durable.restore_all))
indexes.register(indexes.Index("workers' vitals", 1, ["vitals:*"]))
