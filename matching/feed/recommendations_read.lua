-- Read the top of one list at one instant.
-- KEYS: the list's parts in order.  Returns the members, best first, joined by spaces.
local parts = {}
for _, key in ipairs(KEYS) do
  local members = redis.call('ZRANGE', key, 0, -1, 'REV')
  if #members == 0 then
    break
  end
  table.insert(parts, table.concat(members, ' '))
end
return table.concat(parts, ' ')
