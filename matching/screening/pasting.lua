-- Note that some fingerprints went to a recipient, and count those who got enough of them earlier in this window.
-- Later recipients do not count, so that a request that is sent again is judged as it was the first time.
-- KEYS: the author's hash.  ARGV: the window in seconds, the recipient, the fingerprints that make two texts alike, 1 if
-- the text has contact details, and its fingerprints as 8 bytes each.
-- Returns how many others got a like text, and how many got contact details.
local MOST_KEPT = 16
local key, recipient = KEYS[1], ARGV[2]
local fields, writes = {}, {}
for at = 1, #ARGV[5], 8 do
  fields[#fields + 1] = string.sub(ARGV[5], at, at + 7)
end
if ARGV[4] == '1' then
  fields[#fields + 1] = 'details'
end
local shared, alike, with_details = {}, 0, 0
for index, listed in ipairs(redis.call('HMGET', key, unpack(fields))) do
  local kept, is_listed = 0, false
  for other in string.gmatch(listed or '', '%d+') do
    kept = kept + 1
    if other == recipient then
      is_listed = true
      break
    elseif fields[index] == 'details' then
      with_details = with_details + 1
    else
      shared[other] = (shared[other] or 0) + 1
      alike = alike + (shared[other] == tonumber(ARGV[3]) and 1 or 0)
    end
  end
  if not is_listed and kept < MOST_KEPT then
    writes[#writes + 1] = fields[index]
    writes[#writes + 1] = (listed or '') .. ' ' .. recipient
  end
end
if #writes > 0 then
  redis.call('HSET', key, unpack(writes))
  redis.call('EXPIRE', key, ARGV[1], 'NX')
end
return { alike, with_details }
