"""Cell folders, and the statistics of their records. No torch."""
