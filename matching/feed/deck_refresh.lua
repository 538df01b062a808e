-- Drop the cards that have not been served yet, which leaves cursors good.
-- ARGV: 1 to have the next read without a cursor start a new deck.  Returns 1 if there is a deck.
local served = redis.call('HGET', state, 'served')
if not served then
  return 0
end
redis.call('ZREMRANGEBYSCORE', cards, score_at(served + 1), '+inf')
if ARGV[1] == '1' then
  redis.call('HSET', state, 'stamp', -1)
end
return 1
