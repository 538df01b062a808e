-- Add to a count that ends with its window, and return it.
-- KEYS: the member's count.  ARGV: the window in seconds, the number of likes.
local count = redis.call('INCRBY', KEYS[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], ARGV[1], 'NX')
return count
