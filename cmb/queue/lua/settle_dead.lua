-- ARGV: 'retry' or 'discard', then distinct items. Returns how many were dead.
local items, item_ranks, dues = {}, {}, {}
for i, died in ipairs(redis.call('ZMSCORE', dead, unpack(ARGV, 2))) do
  if died then
    local n = #items + 1
    items[n], item_ranks[n], dues[n] = ARGV[i + 1], '0', now
  end
end
if #items == 0 then
  return 0
end
if ARGV[1] == 'retry' then
  enqueue(items, item_ranks, dues)
end
return forget_dead(items)
