"""The interface for notebooks and scripts. `pathways` exports its names."""
