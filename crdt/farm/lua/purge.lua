-- Removes tombstones, unless a newer delete has raised them meanwhile.
-- KEYS: each key's tombstones. ARGV: for each key a count and that many (score, member) pairs.
local at = 1
for _, set in ipairs(KEYS) do
  local last = at + 2 * ARGV[at]
  for i = at + 1, last, 2 do
    if tonumber(redis.call('ZSCORE', set, ARGV[i + 1])) == tonumber(ARGV[i]) then redis.call('ZREM', set, ARGV[i + 1]) end
  end
  at = last + 1
end
return 1
