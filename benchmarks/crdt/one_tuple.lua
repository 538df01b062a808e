-- The baseline's insert of one tuple. KEYS: live set, tombstones. ARGV: score, member.
local tombstone = redis.call('ZSCORE', KEYS[2], ARGV[2])
if tombstone then
  if tonumber(tombstone) >= tonumber(ARGV[1]) then return 0 end
  redis.call('ZREM', KEYS[2], ARGV[2])
end
return redis.call('ZADD', KEYS[1], 'GT', ARGV[1], ARGV[2])
