#!lua flags=allow-oom
-- Goes before sets_count.lua, when the first set lives in another slot: makes a copy, which that script removes.
-- KEYS: the copy, then the other sets.  ARGV: the budget, and the set's DUMP; or the budget, '' and its members.
-- Returns nothing if the DUMP is refused.
redis.set_repl(redis.REPL_NONE)
if ARGV[2] == '' then
  for first = 3, #ARGV, 1000 do
    redis.call('SADD', KEYS[1], unpack(ARGV, first, math.min(first + 999, #ARGV)))
  end
elseif redis.pcall('RESTORE', KEYS[1], 0, ARGV[2], 'REPLACE').err then
  return false
end
