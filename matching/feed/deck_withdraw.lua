-- Remove cards that the caller has read and will not show, unless another read has returned them too.
-- ARGV: the generation, then their ids.  Returns the cards that stay.
if generation ~= tonumber(ARGV[1]) then
  return ''
end
local ids, count = ids_from(2)
local withdrawn, others = split(ids, count, count_up_to(reread))
if #withdrawn > 0 then
  drops = drops + 1
  deck, size = head() .. others, #others / CARD_BYTES
  redis.call('SET', key, deck, 'KEEPTTL')
end
return (split(ids, count))
