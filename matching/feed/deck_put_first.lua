-- Put one card on top of a deck that exists, and behind every cursor.  ARGV: the card without its position.
if deck then
  local position = math.min(served, size > 0 and position_at(0) - 1 or served)
  local _, others = split({[struct.unpack('>I4', ARGV[1])] = true}, 1)
  redis.call('SET', key, head() .. struct.pack('>i3', position) .. ARGV[1] .. others, 'EX', LIFETIME)
end
