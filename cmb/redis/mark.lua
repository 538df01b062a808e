-- Advance the counter, unless Redis is behind what the caller knows it reached.
-- KEYS: the mark (hash of epoch and count).  ARGV: epoch, lowest acceptable count.
-- Returns the new count, or 0 when behind: counting on would in time hide the loss.
local mark = redis.call('HMGET', KEYS[1], 'epoch', 'count')
if mark[1] ~= ARGV[1] or tonumber(mark[2]) < tonumber(ARGV[2]) then
  return 0
end
return redis.call('HINCRBY', KEYS[1], 'count', 1)
