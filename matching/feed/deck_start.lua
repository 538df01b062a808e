-- Start an empty deck, unless someone else has replaced the one that the caller saw.
-- ARGV: the generation seen (0 for none), the new generation, its stamp, the time.  Returns the deck.
if deck and generation ~= tonumber(ARGV[1]) then
  return deck
end
generation, stamp, started, last, served, reread, drops, low = ARGV[2], ARGV[3], ARGV[4], 0, 0, 0, 0, 0
redis.call('SET', key, head(), 'EX', LIFETIME)
return head()
