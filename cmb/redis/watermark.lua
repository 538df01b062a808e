-- Advance the counter, unless Redis is behind what the caller knows it reached.
-- KEYS: the watermark (hash of epoch and count).  ARGV: epoch, lowest acceptable count, the count to reach (else one more).
-- Returns the new count, or 0 when behind: counting on would in time hide the loss.
local epoch, known, wanted = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local stored = redis.call('HMGET', KEYS[1], 'epoch', 'count')
local count = tonumber(stored[2])
if stored[1] ~= epoch or count < known then
  return 0
end
return redis.call('HINCRBY', KEYS[1], 'count', wanted and math.max(wanted - count, 0) or 1)
