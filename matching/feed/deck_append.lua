-- Put cards at the bottom, if the deck is still the one that they were dealt for. A card already there stays put.
-- ARGV: the generation, 1 if more could be dealt, then each card's id and details.
if redis.call('HGET', state, 'generation') ~= ARGV[1] then
  return
end
local count = (#ARGV - 2) / 2
local position = redis.call('HINCRBY', state, 'last', count) - count
for first = 3, #ARGV, 1000 do
  local scored = {}
  for i = first, math.min(first + 999, #ARGV), 2 do
    position = position + 1
    scored[#scored + 1] = score_at(position, ARGV[i + 1])
    scored[#scored + 1] = ARGV[i]
  end
  redis.call('ZADD', cards, 'NX', unpack(scored))
end
if ARGV[2] == '1' then
  redis.call('HDEL', state, 'low')
else
  redis.call('HSET', state, 'low', 1)
end
keep_alive()
