-- Put cards at the bottom, if the deck is still the one that they were dealt for. A card already there stays put.
-- ARGV: the generation, 1 if more could be dealt, and the cards without their positions.
if generation ~= tonumber(ARGV[1]) then
  return
end
local held, added, dealt = {}, {}, ARGV[3]
for index = 0, size - 1 do
  held[id_at(index)] = true
end
for at = 1, #dealt, CARD_BYTES - 3 do
  if not held[struct.unpack('>I4', dealt, at)] then
    last = last + 1
    added[#added + 1] = struct.pack('>i3', last) .. string.sub(dealt, at, at + CARD_BYTES - 4)
  end
end
low = 1 - ARGV[2]
redis.call('SET', key, head() .. cards(0, size) .. table.concat(added), 'EX', LIFETIME)
