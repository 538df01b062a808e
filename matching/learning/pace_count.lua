-- Count one more, and forget the count after a pause.
-- KEYS: the counter.  ARGV: the pause in seconds.  Returns the count.
local count = redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[1])
return count
