# @package _global_
# What's Up: staged photos of two objects on a table.
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.whatsup.ControlledClevr
  name: controlled_clevr
  task: relations
  skip_missing: false
