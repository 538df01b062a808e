-- Drop the cards that have not been served yet, which leaves cursors good.
-- ARGV: 1 to have the next read without a cursor start a new deck.  Returns 1 if there is a deck.
if not deck then
  return 0
end
local kept = count_up_to(served)
stamp, last = ARGV[1] == '1' and -1 or stamp, served
drops = kept < size and drops + 1 or drops
redis.call('SET', key, head() .. cards(0, kept), 'KEEPTTL')
return 1
