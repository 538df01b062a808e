-- ARGV: ids.  Returns those of their cards that are in the deck.
return deck and (split(ids_from(1))) or ''
