-- Replace one list whole.
-- KEYS: the list's parts in order, with at least one more than the new list fills.
-- ARGV: the members of each part, best first, joined by spaces.
-- Returns 0 and changes nothing if the old list may go on beyond these keys.
if redis.call('EXISTS', KEYS[#KEYS]) == 1 then
  return 0
end
redis.call('DEL', unpack(KEYS))
for part, members in ipairs(ARGV) do
  local scored, count = {}, 0
  for member in string.gmatch(members, '%d+') do
    -- Each new member scores lowest, so Redis places it without a search.
    scored[count + 1], scored[count + 2], count = 127 - count / 2, member, count + 2
  end
  redis.call('ZADD', KEYS[part], unpack(scored))
end
return 1
