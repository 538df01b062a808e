-- Count one use within a window that starts at the first.
-- KEYS: the counter.  ARGV: the uses allowed, the window in milliseconds.
-- Returns 0 if it is allowed, else the milliseconds to wait.
local used = redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2], 'NX')
if used <= tonumber(ARGV[1]) then
  return 0
end
return math.max(1, redis.call('PTTL', KEYS[1]))
