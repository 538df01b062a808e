-- Start an empty deck, unless someone else has replaced the one that the caller saw.
-- ARGV: the generation seen (0 for none), the new generation, its stamp, the time.
local current = redis.call('HGET', state, 'generation')
if not current or current == ARGV[1] then
  redis.call('UNLINK', cards, state)
  redis.call('HSET', state, 'generation', ARGV[2], 'stamp', ARGV[3], 'started', ARGV[4], 'last', 0, 'served', 0)
  keep_alive()
end
