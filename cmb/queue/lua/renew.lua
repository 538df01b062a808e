-- ARGV: token, length of the lease, items. Returns how many are still held under the token.
local items = held(ARGV[1], 3)
for _, item in ipairs(items) do
  redis.call('ZADD', retry, now + ARGV[2], item)
end
return #items
