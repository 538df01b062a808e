-- Enqueues an item once per period, whoever asks and however often.
-- ARGV: item, period, offset of the periods from the epoch. Returns the time left until the next one.
local item, period, offset = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local began = now - (now - offset) % period

if tonumber(redis.call('HGET', state, 'turn')) ~= began then
  enqueue({ item }, { '0' }, { now })
  redis.call('HSET', state, 'turn', began)
end
return began + period - now
