-- Remove cards.  ARGV: their ids.
if deck then
  local taken, others = split(ids_from(1))
  if #taken > 0 then
    redis.call('SET', key, head() .. others, 'KEEPTTL')
  end
end
