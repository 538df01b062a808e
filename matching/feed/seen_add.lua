-- Add people to a seen filter that exists. A missing one is unknown, and must stay so.
-- KEYS: the filter.  ARGV: the number of hashes, then each person's two 32-bit hashes.
-- The first 32 bits count the people added. Returns that count and the filter's size in bits, or nothing.
local key, hashes = KEYS[1], tonumber(ARGV[1])
local bits = redis.call('STRLEN', key) * 8 - 32
if bits < 0 then
  return false
end
local added = 0
for i = 2, #ARGV, 2 do
  local first, step, known = tonumber(ARGV[i]), tonumber(ARGV[i + 1]), 1
  for n = 0, hashes - 1 do
    known = known * redis.call('SETBIT', key, 32 + (first + n * step + n * n * n) % bits, '1')
  end
  added = added + 1 - known
end
return {redis.call('BITFIELD', key, 'INCRBY', 'u32', 0, added)[1], bits}
