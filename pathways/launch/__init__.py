"""From a command line to a grid of cells, and from those to work done here or on SLURM."""
