-- Count some more, and forget the count after a pause.
-- KEYS: the counter.  ARGV: the pause in seconds, and how many.  Returns the count.
local count = redis.call('INCRBY', KEYS[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], ARGV[1])
return count
