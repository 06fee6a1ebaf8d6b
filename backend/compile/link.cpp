// LLD has no C entry.
