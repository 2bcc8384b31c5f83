"""Speed and memory, measured beside the alternatives. docs/performance.md gives the method and the results."""
