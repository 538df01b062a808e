-- What is held for some members: for each key, their scores as live members and as tombstones.
-- KEYS: each key's live set, then each key's tombstones.
-- ARGV: for each key a count and that many members, 1,000 at most in all.
local reply, keys, at = {}, #KEYS / 2, 1
for i = 1, keys do
  local last = at + ARGV[at]
  reply[i] = {
    redis.call('ZMSCORE', KEYS[i], unpack(ARGV, at + 1, last)),
    redis.call('ZMSCORE', KEYS[keys + i], unpack(ARGV, at + 1, last)),
  }
  at = last + 1
end
return reply
