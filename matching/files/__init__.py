"""Loading people and their history from batch files, and exporting them."""
