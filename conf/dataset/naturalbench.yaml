# @package _global_
# NaturalBench's yes/no rows: two questions about each of two photos.
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.naturalbench.NaturalBench
  name: naturalbench
  task: presence
  skip_missing: false
