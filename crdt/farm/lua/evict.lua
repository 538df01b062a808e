-- Half of the write rule, for one set alone: removes the members that the given scores beat.
-- ARGV: "1" if the given score wins a tie; then (score, member) pairs, 1,000 at most.
-- Returns (score, member) pairs of those that stay.
local members, beaten, staying = {}, {}, {}
for i = 3, #ARGV, 2 do members[#members + 1] = ARGV[i] end
for i, held in ipairs(redis.call('ZMSCORE', KEYS[1], unpack(members))) do
  if held then
    local theirs, ours = tonumber(held), tonumber(ARGV[2 * i])
    if ours > theirs or (ours == theirs and ARGV[1] == '1') then
      beaten[#beaten + 1] = members[i]
    else
      staying[#staying + 1] = held
      staying[#staying + 1] = members[i]
    end
  end
end
if #beaten > 0 then redis.call('ZREM', KEYS[1], unpack(beaten)) end
return staying
