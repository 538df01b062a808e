-- Joined to the front of each deck script.
-- KEYS: the cards (sorted set) and the state (hash). A card's score is its position * SLOT, plus its details.
local cards, state = KEYS[1], KEYS[2]
local SLOT, LIFETIME = 2 ^ 28, 6 * 3600

-- Lua would print only 14 digits.
local function score_at(position, details)
  return string.format('%.0f', position * SLOT + (details or 0))
end

local function keep_alive()
  redis.call('EXPIRE', cards, LIFETIME)
  redis.call('EXPIRE', state, LIFETIME)
end
