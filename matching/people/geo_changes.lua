-- Whose records were written after a position in the log.
-- KEYS: the log's position, and the log.  ARGV: the earlier position.
-- Returns the present position and then the ids, or nothing if the log does not reach back that far.
local position = tonumber(redis.call('GET', KEYS[1]) or 0)
local count = position - ARGV[1]
if count < 0 or count > redis.call('LLEN', KEYS[2]) then
  return false
end
return {position, count > 0 and redis.call('LRANGE', KEYS[2], -count, -1) or {}}
