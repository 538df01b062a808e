-- Read the cards after a position, and remember how far the deck has been served.
-- KEYS[2] counts the cards that were served for the first time, for a day from the first of them.
-- ARGV: the position, how many, and how few left over make the deck low.
-- Returns nothing without a deck; else its head, the number of cards skipped, 1 if it has only now run low, that count
-- before the first of these cards, and the cards.
if not deck then
  return false
end
local skipped = count_up_to(tonumber(ARGV[1]))
local stop = math.min(size, skipped + ARGV[2])
local reached = stop > skipped and position_at(stop - 1) or served
local ran_low = low == 0 and size - skipped - ARGV[2] < tonumber(ARGV[3]) and 1 or 0
local again = stop > skipped and position_at(skipped) <= served and math.min(reached, served) or reread
local counted_already = math.max(0, count_up_to(served) - skipped)
local served_today = math.max(0, (redis.call('GET', KEYS[2]) or 0) - counted_already)
if reached > served then
  redis.call('INCRBY', KEYS[2], stop - skipped - counted_already)
  redis.call('EXPIRE', KEYS[2], 24 * 3600, 'NX')
end
if reached > served or again > reread or ran_low == 1 then
  served, reread, low = math.max(served, reached), math.max(reread, again), low + ran_low
  redis.call('SETRANGE', key, 0, head())
  redis.call('EXPIRE', key, LIFETIME)
end
return head() .. struct.pack('>I4BI4', skipped, ran_low, served_today) .. cards(skipped, stop)
