-- Returns integers joined by spaces: the generation (0 without a deck), the number of unserved cards, then every id.
local generation, served = unpack(redis.call('HMGET', state, 'generation', 'served'))
local unserved = redis.call('ZCOUNT', cards, score_at((served or 0) + 1), '+inf')
return table.concat({generation or 0, unserved, table.concat(redis.call('ZRANGE', cards, 0, -1), ' ')}, ' ')
