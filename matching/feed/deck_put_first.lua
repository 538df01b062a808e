-- Put one card on top of a deck that exists, and behind every cursor.  ARGV: its id and details.
local served = redis.call('HGET', state, 'served')
if served then
  local top = redis.call('ZRANGE', cards, 0, 0, 'WITHSCORES')[2]
  local position = math.min(tonumber(served), top and math.floor(top / SLOT) - 1 or math.huge)
  redis.call('ZADD', cards, score_at(position, ARGV[2]), ARGV[1])
  keep_alive()
end
