# @package _global_
# The model keeps its own projector.
projector: null
