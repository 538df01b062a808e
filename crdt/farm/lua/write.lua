-- The write rule: the highest score wins, and a delete wins a tie.
-- KEYS: each key's live set, then each key's tombstones.
-- ARGV: "+" to insert or "-" to delete; the cap on live members, or 0; then for each key a count
--       and that many (score, member) pairs, 1,000 at most in all.
local call, tonumber, KEYS, ARGV = redis.call, tonumber, KEYS, ARGV
local inserting, cap, keys = ARGV[1] == '+', tonumber(ARGV[2]), #KEYS / 2
local last_trimmed = cap > 0 and inserting and string.format('%d', -cap - 1)
local target_at, rival_at = 0, keys
if not inserting then target_at, rival_at = keys, 0 end

local function beats(score, rival_score)
  if inserting then return tonumber(score) > tonumber(rival_score) end
  return tonumber(score) >= tonumber(rival_score)
end

local function write_one(target, rival, score, member)
  local rival_score = call('ZSCORE', rival, member)
  if rival_score then
    if not beats(score, rival_score) then return end
    call('ZADD', target, 'GT', score, member)
    call('ZREM', rival, member)
  else
    call('ZADD', target, 'GT', score, member)
  end
end

local function write_many(target, rival, first, count)
  if call('EXISTS', rival) == 0 then
    call('ZADD', target, 'GT', unpack(ARGV, first, first + 2 * count - 1))
    return
  end
  local members, accepted, beaten, size = {}, {}, {}, 0
  for i = 1, count do members[i] = ARGV[first + 2 * i - 1] end
  local rival_scores = call('ZMSCORE', rival, unpack(members))
  for i = 1, count do
    local score, rival_score = ARGV[first + 2 * i - 2], rival_scores[i]
    if not rival_score or beats(score, rival_score) then
      accepted[size + 1], accepted[size + 2], size = score, members[i], size + 2
      if rival_score then beaten[#beaten + 1] = members[i] end
    end
  end
  if size > 0 then call('ZADD', target, 'GT', unpack(accepted)) end
  if #beaten > 0 then call('ZREM', rival, unpack(beaten)) end
end

local at = 3
for i = 1, keys do
  local target, rival, count = KEYS[target_at + i], KEYS[rival_at + i], ARGV[at]
  if count == '1' then
    write_one(target, rival, ARGV[at + 1], ARGV[at + 2])
    at = at + 3
  else
    write_many(target, rival, at + 1, tonumber(count))
    at = at + 1 + 2 * count
  end
  if last_trimmed then call('ZREMRANGEBYRANK', target, '0', last_trimmed) end
end
return 1
