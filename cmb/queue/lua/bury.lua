-- ARGV: token, traceback, items. Returns how many were still held under the token.
local items = held(ARGV[1], 3)
for _, item in ipairs(items) do
  bury(item, ARGV[2])
end
return #items
