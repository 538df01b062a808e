-- Remove cards.  ARGV: their ids.  Returns the score that each had, or 'none', joined by spaces.
local scores = redis.call('ZMSCORE', cards, unpack(ARGV))
redis.call('ZREM', cards, unpack(ARGV))
for i = 1, #ARGV do
  scores[i] = scores[i] or 'none'
end
return table.concat(scores, ' ')
