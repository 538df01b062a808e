-- Records by rank, highest first: for each set in KEYS a list of {member, score}, or {} past the end.
-- ARGV: "1" if places are fractions of the set's size rather than ranks; then for each set a count and that many places.
local reply, fractions, at = {}, ARGV[1] == '1', 2
for i = 1, #KEYS do
  local found, size = {}, fractions and redis.call('ZCARD', KEYS[i])
  for j = 1, tonumber(ARGV[at]) do
    local rank = fractions and math.floor(ARGV[at + j] * size) or ARGV[at + j]
    found[j] = redis.call('ZREVRANGE', KEYS[i], rank, rank, 'WITHSCORES')
  end
  reply[i], at = found, at + #found + 1
end
return reply
