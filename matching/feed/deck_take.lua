-- Remove cards.  ARGV: their ids.  Returns those that were there.
if not deck then
  return ''
end
local ids = {}
for _, id in ipairs(ARGV) do
  ids[tonumber(id)] = true
end
local taken, others = split(ids, #ARGV)
if #taken > 0 then
  redis.call('SET', key, head() .. others, 'KEEPTTL')
end
return taken
