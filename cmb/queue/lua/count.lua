-- Returns the counts of due, scheduled, leased, retrying and dead items, and the longest wait of a due one.
local ripe = redis.call('ZCOUNT', scheduled, '-inf', now)
local leased = redis.call('HLEN', leases)
local oldest = math.min(now, first_score(since) or now, first_score(scheduled) or now, first_score(retry) or now)
return {
  redis.call('ZCARD', main) + ripe,
  redis.call('ZCARD', scheduled) - ripe,
  leased,
  redis.call('ZCARD', retry) - leased,
  redis.call('ZCARD', dead),
  now - oldest,
}
