-- Count what the first set shares with each of the others, stopping once a budget of members has been compared.
-- KEYS: the sets.  ARGV: the budget.  Returns a count for each of the first so many others.
local size, counts = redis.call('SCARD', KEYS[1]), {}
for i = 2, math.min(#KEYS, 2 + tonumber(ARGV[1]) / math.max(size, 1)) do
  counts[i - 1] = size > 0 and redis.call('SINTERCARD', '2', KEYS[1], KEYS[i]) or 0
end
if ARGV[2] then -- The first set was a copy.
  redis.call('UNLINK', KEYS[1])
end
return counts
