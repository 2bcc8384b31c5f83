"""One file per intervention: it turns an example into trials, and their readings into records. No torch."""
