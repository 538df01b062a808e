-- Replace people's records, if they are still what the caller read.
-- KEYS: the directory (hash of id to record), then for each shelf touched: its group's GEO set and the shelf itself.
-- ARGV: the number of shelves; for each its cell, longitude and latitude;
--       then per person: id, old record, old shelf's number, new record, new shelf's number ('' and 0 for none).
-- A shelf is a string of fixed-size records. Returns the ids that had changed meanwhile.
local directory, shelf_count = KEYS[1], tonumber(ARGV[1])
local leaving, arriving, changed = {}, {}, {}

local function note(by_shelf, shelf, record)
  by_shelf[shelf] = by_shelf[shelf] or {}
  table.insert(by_shelf[shelf], record)
end

local function without(packed, record)
  local at = string.find(packed, record, 1, true)
  while at and (at - 1) % #record ~= 0 do
    at = string.find(packed, record, at + 1, true)
  end
  return at and string.sub(packed, 1, at - 1) .. string.sub(packed, at + #record) or packed
end

for i = 2 + 3 * shelf_count, #ARGV, 5 do
  local id, old, new = ARGV[i], ARGV[i + 1], ARGV[i + 3]
  if (redis.call('HGET', directory, id) or '') ~= old then
    table.insert(changed, id)
  else
    if new == '' then
      redis.call('HDEL', directory, id)
    else
      redis.call('HSET', directory, id, new)
      note(arriving, tonumber(ARGV[i + 4]), new)
    end
    if old ~= '' then
      note(leaving, tonumber(ARGV[i + 2]), old)
    end
  end
end

for shelf = 1, shelf_count do
  local cells, key = KEYS[2 * shelf], KEYS[2 * shelf + 1]
  local cell, longitude, latitude = ARGV[3 * shelf - 1], ARGV[3 * shelf], ARGV[3 * shelf + 1]
  if leaving[shelf] then
    local packed = redis.call('GET', key) or ''
    for _, record in ipairs(leaving[shelf]) do
      packed = without(packed, record)
    end
    if packed == '' then
      redis.call('DEL', key)
      redis.call('ZREM', cells, cell)
    else
      redis.call('SET', key, packed)
    end
  end
  if arriving[shelf] then
    redis.call('APPEND', key, table.concat(arriving[shelf]))
    redis.call('GEOADD', cells, longitude, latitude, cell)
  end
end
return changed
