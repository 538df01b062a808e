-- The size of each sorted set in KEYS.
local reply = {}
for i = 1, #KEYS do reply[i] = redis.call('ZCARD', KEYS[i]) end
return reply
