# @package _global_
# AMBER's yes/no questions about existence, attributes and relations.
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.amber.Amber
  name: amber
  task: presence
  skip_missing: false
