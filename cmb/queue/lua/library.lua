-- Precedes every script of the queue. Times are microseconds on Redis's clock.
-- A rank is a negated priority, kept as text so that it loses no digits.
local main = KEYS[1]      -- sorted set: due time .. item -> rank, so that equal ranks leave oldest first
local since = KEYS[2]     -- sorted set: item of the main queue -> due time
local scheduled = KEYS[3] -- sorted set: item that is not due yet -> due time
local ranks = KEYS[4]     -- hash: scheduled item -> rank
local retry = KEYS[5]     -- sorted set: item -> end of its lease, or of its back-off
local leases = KEYS[6]    -- hash: held item -> token
local attempts = KEYS[7]  -- hash: item of the retry queue -> checkouts so far; absent means one
local backlog = KEYS[8]   -- hash: item enqueued while held -> "rank due"
local dead = KEYS[9]      -- sorted set: item -> time of death
local errors = KEYS[10]   -- hash: dead item -> traceback
local state = KEYS[11]    -- hash: "turn" of a periodic job; "durable" once an item had a row in SQL

local WAKE_CHANNEL = 'queue:wake'
local STAMP, STAMP_LENGTH = '%016d', 16
local TRACEBACKS_KEPT = 1000

local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]

local function push(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

local function more_urgent(rank, other)
  return tonumber(other) < tonumber(rank) and other or rank
end

local function first_score(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
end

-- Makes distinct items wait, none of which is in the retry queue, merging each with its waiting twin.
local function put(items, item_ranks, dues)
  local due_twins = redis.call('ZMSCORE', since, unpack(items))
  local scheduled_twins = redis.call('ZMSCORE', scheduled, unpack(items))
  local to_main, to_since, to_scheduled, to_ranks = {}, {}, {}, {}
  local earliest = math.huge
  for i, item in ipairs(items) do
    local rank, due = item_ranks[i], dues[i]
    if due_twins[i] then
      local twin = string.format(STAMP, due_twins[i]) .. item
      rank, due = more_urgent(rank, redis.call('ZSCORE', main, twin)), math.min(due, due_twins[i])
      redis.call('ZREM', main, twin)
    elseif scheduled_twins[i] then
      rank, due = more_urgent(rank, redis.call('HGET', ranks, item)), math.min(due, scheduled_twins[i])
      redis.call('ZREM', scheduled, item)
      redis.call('HDEL', ranks, item)
    end
    local stamp = string.format(STAMP, due)
    if due <= now or due_twins[i] then
      push(to_main, rank, stamp .. item)
      push(to_since, stamp, item)
    else
      push(to_scheduled, stamp, item)
      push(to_ranks, item, rank)
      earliest = math.min(earliest, due)
    end
  end

  -- A worker sleeps only while the main queue is empty, and no later than the first scheduled time.
  local wake = false
  if #to_main > 0 then
    wake = redis.call('EXISTS', main) == 0
    redis.call('ZADD', main, unpack(to_main))
    redis.call('ZADD', since, unpack(to_since))
  end
  if #to_scheduled > 0 then
    wake = wake or earliest < (first_score(scheduled) or math.huge)
    redis.call('ZADD', scheduled, unpack(to_scheduled))
    redis.call('HSET', ranks, unpack(to_ranks))
  end
  if wake then
    redis.call('PUBLISH', WAKE_CHANNEL, main)
  end
end

local function read_backlog_entry(entry)
  local rank, due = string.match(entry, '(%S+) (%S+)')
  return rank, tonumber(due)
end

local function enqueue(items, item_ranks, dues)
  local in_retry = redis.call('ZMSCORE', retry, unpack(items))
  local free, free_ranks, free_dues = {}, {}, {}
  for i, item in ipairs(items) do
    local rank, due = item_ranks[i], dues[i]
    if not in_retry[i] then
      local n = #free + 1
      free[n], free_ranks[n], free_dues[n] = item, rank, due
    elseif redis.call('HEXISTS', leases, item) == 1 then
      local twin = redis.call('HGET', backlog, item)
      if twin then
        local twin_rank, twin_due = read_backlog_entry(twin)
        rank, due = more_urgent(rank, twin_rank), math.min(due, twin_due)
      end
      redis.call('HSET', backlog, item, rank .. ' ' .. string.format(STAMP, due))
    elseif redis.call('ZADD', retry, 'LT', 'CH', due, item) == 1 then
      -- It was backing off, which is waiting too: the earlier time wins.
      redis.call('PUBLISH', WAKE_CHANNEL, main)
    end
  end
  if #free > 0 then
    put(free, free_ranks, free_dues)
  end
end

-- The items among ARGV[first...] that are still held under the token.
local function held(token, first)
  local items = {}
  if #ARGV >= first then
    for i, holder in ipairs(redis.call('HMGET', leases, unpack(ARGV, first))) do
      if holder == token then
        items[#items + 1] = ARGV[first + i - 1]
      end
    end
  end
  return items
end

-- Takes items out of the retry queue, and lets their backlog entries wait.
local function leave(items)
  redis.call('ZREM', retry, unpack(items))
  redis.call('HDEL', leases, unpack(items))
  redis.call('HDEL', attempts, unpack(items))
  local again, again_ranks, again_dues = {}, {}, {}
  for i, entry in ipairs(redis.call('HMGET', backlog, unpack(items))) do
    if entry then
      local n = #again + 1
      again[n], again_ranks[n], again_dues[n] = items[i], read_backlog_entry(entry)
    end
  end
  if #again > 0 then
    redis.call('HDEL', backlog, unpack(again))
    put(again, again_ranks, again_dues)
  end
end

local function forget_dead(items)
  local count = redis.call('ZREM', dead, unpack(items))
  if count > 0 then
    redis.call('HDEL', errors, unpack(items))
  end
  return count
end

local function remove(items)
  if #items > 0 then
    leave(items)
    forget_dead(items) -- The work that once failed has now been done.
  end
  return #items
end

local function bury(item, traceback)
  leave({ item })
  redis.call('ZADD', dead, now, item)
  redis.call('HSET', errors, item, traceback)
  -- A million failures keep their million items, but must not fill Redis with tracebacks.
  local old = redis.call('ZRANGE', dead, TRACEBACKS_KEPT, TRACEBACKS_KEPT, 'REV')[1]
  if old then
    redis.call('HDEL', errors, old)
  end
end
