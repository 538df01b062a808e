-- Read the cards after a position, and remember how far the deck has been served.
-- ARGV: the position, how many, and how few left over make the deck low.
-- Returns nothing without a deck; else integers joined by spaces: generation, stamp, start time, last position,
-- the number of cards skipped, 1 if it has only now run low, then the id and score of each card.
local after, wanted, low_water = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local generation, stamp, started, last, served, low =
  unpack(redis.call('HMGET', state, 'generation', 'stamp', 'started', 'last', 'served', 'low'))
if not generation then
  return false
end
local skipped = redis.call('ZCOUNT', cards, '-inf', score_at(after + 1, -1))
local found = redis.call('ZRANGE', cards, skipped, skipped + wanted - 1, 'WITHSCORES')
local reached = #found > 0 and math.floor(found[#found] / SLOT)
if reached and reached > tonumber(served) then
  redis.call('HSET', state, 'served', reached)
  keep_alive()
end
local ran_low = 0
if not low and redis.call('ZCARD', cards) - skipped - wanted < low_water then
  ran_low = redis.call('HSET', state, 'low', 1)
end
return table.concat({generation, stamp, started, last, skipped, ran_low, table.concat(found, ' ')}, ' ')
