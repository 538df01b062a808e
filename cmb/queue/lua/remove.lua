-- ARGV: token, items. Returns how many were still held under the token.
return remove(held(ARGV[1], 2))
