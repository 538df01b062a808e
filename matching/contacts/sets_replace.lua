-- Replace one person's set whole.  KEYS: the set.  ARGV: its members.
redis.call('UNLINK', KEYS[1])
for first = 1, #ARGV, 1000 do
  redis.call('SADD', KEYS[1], unpack(ARGV, first, math.min(first + 999, #ARGV)))
end
