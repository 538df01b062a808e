-- ARGV: time ('' for now), delay, durable (1 or 0), then a rank and an item for each distinct item.
local due = (tonumber(ARGV[1]) or now) + ARGV[2]
local items, item_ranks, dues = {}, {}, {}
for i = 1, (#ARGV - 3) / 2 do
  -- A microsecond apart, which keeps their order and is less than this script spends on each.
  item_ranks[i], items[i], dues[i] = ARGV[2 * i + 2], ARGV[2 * i + 3], due + i - 1
end
now = now + #items - 1

enqueue(items, item_ranks, dues)
if ARGV[3] == '1' then
  redis.call('HSET', state, 'durable', 1)
end
