# Staff pages show times in UTC or in a raffle's zone, so each says which.
DATETIME_FORMAT = "Y-m-d H:i T"
DATE_FORMAT = "Y-m-d"
