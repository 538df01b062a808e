-- ARGV: token, most items, length of the lease, most attempts; then a token and its finished items, to remove first.
-- Returns {now, attempt, durable, items}; with nothing to hand out, the time until there may be (0: ask again, -1: unknown).
local token, limit, lease_end, max_attempts = ARGV[1], ARGV[2], string.format(STAMP, now + ARGV[3]), tonumber(ARGV[4])
local PROMOTED_AT_ONCE = 200

local function lease(items, attempt)
  local to_retry, to_leases = {}, {}
  for _, item in ipairs(items) do
    push(to_retry, lease_end, item)
    push(to_leases, item, token)
  end
  redis.call('ZADD', retry, unpack(to_retry))
  redis.call('HSET', leases, unpack(to_leases))
  return { now, attempt, redis.call('HEXISTS', state, 'durable'), items }
end

remove(held(ARGV[5], 6))

-- A retried item goes out alone: if it is what killed a worker, it takes no others with it again.
local first_retry = redis.call('ZRANGE', retry, 0, 0, 'WITHSCORES')
local next_retry = tonumber(first_retry[2]) or math.huge
if next_retry <= now then
  local item = first_retry[1]
  local made = tonumber(redis.call('HGET', attempts, item)) or 1
  if made >= max_attempts then
    bury(item, 'The lease of attempt ' .. made .. ' ran out: the worker died or lost Redis while it held this item.')
    return 0
  end
  redis.call('HSET', attempts, item, made + 1)
  return lease({ item }, made + 1)
end

local next_scheduled = first_score(scheduled) or math.huge
if next_scheduled <= now then
  local found = redis.call('ZRANGE', scheduled, '-inf', now, 'BYSCORE', 'LIMIT', 0, PROMOTED_AT_ONCE, 'WITHSCORES')
  local items, dues = {}, {}
  for i = 1, #found / 2 do
    items[i], dues[i] = found[2 * i - 1], tonumber(found[2 * i])
  end
  local item_ranks = redis.call('HMGET', ranks, unpack(items))
  redis.call('ZREM', scheduled, unpack(items))
  redis.call('HDEL', ranks, unpack(items))
  put(items, item_ranks, dues)
  if #items == PROMOTED_AT_ONCE then
    return 0 -- The most urgent item may be among the rest.
  end
end

local popped = redis.call('ZPOPMIN', main, limit)
if #popped == 0 then
  local next_due = math.min(next_retry, next_scheduled)
  return next_due == math.huge and -1 or next_due - now
end
local items = {}
for i = 1, #popped / 2 do
  items[i] = string.sub(popped[2 * i - 1], STAMP_LENGTH + 1)
end
redis.call('ZREM', since, unpack(items))
return lease(items, 1)
