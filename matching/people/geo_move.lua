-- Replace people's records, if they are still what the caller read.
-- KEYS: the directory, the log's position, the log; then for each shelf touched: its group's GEO set, the shelf itself,
--       and its attributes.
-- ARGV: the size of a record, the attributes' tag, the log's length and a position to start it at, the number of
--       shelves; for each its cell, longitude and latitude; then per person: id, old entry in the directory, old
--       shelf's number, new entry, new shelf's number ('' and 0 for none), and attributes.
-- Returns the ids that had changed meanwhile.
local directory, position, log = KEYS[1], KEYS[2], KEYS[3]
local size, tag, log_length, first_position, shelf_count = tonumber(ARGV[1]), ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local TAG_BYTES = 8
local leaving, arriving, attributes, written, changed = {}, {}, {}, {}, {}

local function note(by_shelf, shelf, value)
  by_shelf[shelf] = by_shelf[shelf] or {}
  table.insert(by_shelf[shelf], value)
end

local function index_of(packed, record)
  local at = string.find(packed, record, 1, true)
  while at and (at - 1) % size ~= 0 do
    at = string.find(packed, record, at + 1, true)
  end
  return at and (at - 1) / size
end

local function without(packed, offset, count)
  return string.sub(packed, 1, offset) .. string.sub(packed, offset + count + 1)
end

local function remove(records, cells, cell, key, attributes_key)
  local packed, beside = redis.call('GET', key) or '', redis.call('GET', attributes_key)
  local width = beside and (#beside - TAG_BYTES) / (#packed / size)
  for _, record in ipairs(records) do
    local index = index_of(packed, record)
    if index then
      packed, beside = without(packed, index * size, size), beside and without(beside, TAG_BYTES + index * width, width)
    end
  end
  if packed == '' then
    redis.call('DEL', key, attributes_key)
    redis.call('ZREM', cells, cell)
  else
    redis.call('SET', key, packed)
    if beside then
      redis.call('SET', attributes_key, beside)
    end
  end
end

-- Those already there get zeros if theirs are in another layout. APPEND would reserve up to twice the memory.
local function add_attributes(added, key, attributes_key)
  local beside, due = redis.call('GET', attributes_key) or '', redis.call('STRLEN', key) / size * #added[1]
  if string.sub(beside, 1, TAG_BYTES) ~= tag or #beside ~= TAG_BYTES + due then
    beside = tag .. string.rep('\0', due)
  end
  redis.call('SET', attributes_key, beside .. table.concat(added))
end

for i = 6 + 3 * shelf_count, #ARGV, 6 do
  local id, old, new = ARGV[i], ARGV[i + 1], ARGV[i + 3]
  if (redis.call('HGET', directory, id) or '') ~= old then
    table.insert(changed, id)
  else
    if new == '' then
      redis.call('HDEL', directory, id)
    else
      redis.call('HSET', directory, id, new)
      note(arriving, tonumber(ARGV[i + 4]), string.sub(new, 1, size))
      note(attributes, tonumber(ARGV[i + 4]), ARGV[i + 5])
      table.insert(written, id)
    end
    if old ~= '' then
      note(leaving, tonumber(ARGV[i + 2]), string.sub(old, 1, size))
    end
  end
end

for shelf = 1, tonumber(shelf_count) do
  local cells, key, attributes_key = KEYS[3 * shelf + 1], KEYS[3 * shelf + 2], KEYS[3 * shelf + 3]
  local cell, longitude, latitude = ARGV[3 * shelf + 3], ARGV[3 * shelf + 4], ARGV[3 * shelf + 5]
  if leaving[shelf] then
    remove(leaving[shelf], cells, cell, key, attributes_key)
  end
  if arriving[shelf] then
    if tag == '' then
      redis.call('DEL', attributes_key)
    else
      add_attributes(attributes[shelf], key, attributes_key)
    end
    redis.call('APPEND', key, table.concat(arriving[shelf]))
    redis.call('GEOADD', cells, longitude, latitude, cell)
  end
end

if #written > 0 then
  redis.call('SET', position, first_position, 'NX')
  redis.call('INCRBY', position, #written)
  redis.call('RPUSH', log, unpack(written))
  redis.call('LTRIM', log, -log_length, -1)
end
return changed
