-- Ends a lease and leaves its items in the retry queue.
-- ARGV: token, back-off, attempts to record, items. Returns how many were still held under the token.
local items = held(ARGV[1], 4)
for _, item in ipairs(items) do
  redis.call('HDEL', leases, item)
  redis.call('HSET', attempts, item, ARGV[3])
  redis.call('ZADD', retry, now + ARGV[2], item)
end
if #items > 0 then
  redis.call('PUBLISH', WAKE_CHANNEL, main)
end
return #items
