-- A page of each sorted set in KEYS, highest first, as {index in KEYS, {member, score, ...}, ...}.
-- ARGV: records to skip; records wanted; the most to read in all; "1" if only the best across all sets are wanted;
--       the lowest score wanted; the start cursor's score ("" for none) and member;
--       a "1" for each set in which the cursor's own position is wanted too;
--       "1" to end each page with a digest of the members skipped;
--       "1" to take the records just before the cursor, or the last of all, instead.
local call, tonumber, KEYS = redis.call, tonumber, KEYS
local skip, wanted, budget, merged = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4] == '1'
local floor, start_score, start_member, inclusive = ARGV[5], ARGV[6], ARGV[7], ARGV[8]
local vouch, backwards = ARGV[9] == '1', ARGV[10] == '1'

-- Lua's own < follows the server's locale, while sorted sets compare bytes.
local function less(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

-- The rank of the first record after the cursor, in logarithmic time however many scores are equal.
local function first_rank(i)
  if start_score == '' then return skip end
  local set = KEYS[i]
  local score = call('ZSCORE', set, start_member)
  if score and tonumber(score) == tonumber(start_score) then
    return call('ZREVRANK', set, start_member) + (inclusive:sub(i, i) == '1' and 0 or 1)
  end
  local low, high = call('ZCOUNT', set, '(' .. start_score, '+inf'), call('ZCOUNT', set, start_score, '+inf')
  while low < high do
    local middle = math.floor((low + high) / 2)
    if less(call('ZREVRANGE', set, middle, middle)[1], start_member) then high = middle else low = middle + 1 end
  end
  return low
end

local reply = {}

local function read(i, first, last)
  last = last or first + math.min(wanted, budget + 1) - 1
  if floor ~= '-inf' then last = math.min(last, call('ZCOUNT', KEYS[i], floor, '+inf') - 1) end
  if last < first then return {} end
  local page = call('ZREVRANGE', KEYS[i], string.format('%d', first), string.format('%d', last), 'WITHSCORES')
  budget = budget - #page / 2
  if vouch and budget >= 0 then
    local skipped = call('ZREVRANGE', KEYS[i], '0', math.min(skip - 1, budget))
    budget = budget - #skipped
    page[#page + 1] = redis.sha1hex(cmsgpack.pack(skipped))
  end
  if #page > 0 then
    reply[#reply + 1] = i
    reply[#reply + 1] = page
  end
  return page
end

if backwards or not merged then
  for i = 1, #KEYS do
    if backwards then
      local after = start_score == '' and call('ZCARD', KEYS[i]) or first_rank(i)
      read(i, math.max(0, after - math.min(wanted, budget + 1)), after - 1)
    else
      read(i, first_rank(i))
    end
    if budget < 0 then return false end
  end
  return reply
end

-- Keeps the `wanted` highest of the numbers offered in a heap, and raises the floor to the least of them.
local heap, size, lowest = {}, 0, -math.huge
local function offer(number)
  local at
  if size < wanted then
    size = size + 1
    at = size
    while at > 1 and heap[(at - at % 2) / 2] > number do
      heap[at], at = heap[(at - at % 2) / 2], (at - at % 2) / 2
    end
  elseif number > heap[1] then
    at = 1
    while 2 * at <= size do
      local child = 2 * at
      if child < size and heap[child + 1] < heap[child] then child = child + 1 end
      if heap[child] >= number then break end
      heap[at], at = heap[child], child
    end
  else
    return
  end
  heap[at] = number
  if size == wanted then lowest = heap[1] end
end

-- Look at the head of each set. Only sets whose head is among the best can contribute, and only down to the floor.
local heads, firsts, order = {}, {}, {}
for i = 1, #KEYS do
  local first = first_rank(i)
  local rank = first == 0 and '0' or first
  local head = tonumber(call('ZREVRANGE', KEYS[i], rank, rank, 'WITHSCORES')[2])
  if head and head >= lowest then
    heads[i], firsts[i], order[#order + 1] = head, first, i
    offer(head)
  end
end
table.sort(order, function(a, b) return heads[a] > heads[b] end)
for _, i in ipairs(order) do
  if heads[i] < lowest then break end
  if lowest > tonumber(floor) then floor = string.format('%.17g', lowest) end
  local page = read(i, firsts[i])
  if budget < 0 then return false end
  for at = 4, #page, 2 do offer(tonumber(page[at])) end
end
return reply
