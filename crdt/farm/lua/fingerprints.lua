-- A fingerprint of each sorted set in KEYS: "" if it is empty, "?" if hashing it would block Redis for too long,
-- "!" if the name holds something else.
-- Equal fingerprints mean equal sets. Equal sets may differ in encoding, which only costs a closer look.
-- ARGV: the most members to hash in all.
local call, reply, budget = redis.call, {}, tonumber(ARGV[1])
for i, set in ipairs(KEYS) do
  local size = redis.pcall('ZCARD', set)
  if size == 0 then
    reply[i] = ''
  elseif type(size) ~= 'number' then
    reply[i] = '!'
  elseif size > budget then
    reply[i] = '?'
  else
    reply[i], budget = redis.sha1hex(call('DUMP', set)), budget - size
  end
end
return reply
