-- Joined to the front of each deck script. KEYS: the deck, whose layout deck.py gives.
local key = KEYS[1]
local HEAD, HEAD_BYTES, CARD_BYTES, LIFETIME = '>i8i8I4i4i4i4I4B', 37, 10, 6 * 3600
local deck = redis.call('GET', key)
local generation, stamp, started, last, served, reread, drops, low, size
if deck then
  generation, stamp, started, last, served, reread, drops, low = struct.unpack(HEAD, deck)
  size = (#deck - HEAD_BYTES) / CARD_BYTES
end

-- Cards are counted from 0.
local function offset(index)
  return HEAD_BYTES + index * CARD_BYTES + 1
end

local function cards(from, before)
  return string.sub(deck, offset(from), offset(before) - 1)
end

local function position_at(index)
  return (struct.unpack('>i3', deck, offset(index)))
end

local function id_at(index)
  return (struct.unpack('>I4', deck, offset(index) + 3))
end

local function count_up_to(position)
  local least, most = 0, size
  while least < most do
    local middle = math.floor((least + most) / 2)
    if position_at(middle) <= position then
      least = middle + 1
    else
      most = middle
    end
  end
  return least
end

local function head()
  return struct.pack(HEAD, generation, stamp, started, last, served, reread, drops, low)
end

local function ids_from(first_argument)
  local ids = {}
  for at = first_argument, #ARGV do
    ids[tonumber(ARGV[at])] = true
  end
  return ids, #ARGV - first_argument + 1
end

-- Returns the cards whose ids are keys of `ids`, then the others. Cards before the index `first` count as others.
local function split(ids, count, first)
  local found, kept, from = {}, {}, 0
  for index = first or 0, size - 1 do
    if #found == count then
      break
    elseif ids[id_at(index)] then
      found[#found + 1], kept[#kept + 1], from = cards(index, index + 1), cards(from, index), index + 1
    end
  end
  return table.concat(found), table.concat(kept) .. cards(from, size)
end
