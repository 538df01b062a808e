-- ARGV: a channel and its message, over and over. A script, since a Cluster's pipeline refuses PUBLISH.
for at = 1, #ARGV, 2 do
  redis.call('PUBLISH', ARGV[at], ARGV[at + 1])
end
