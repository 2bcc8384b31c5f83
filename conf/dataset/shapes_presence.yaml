# @package _global_
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.shapes.Shapes
  name: shapes
  task: presence
  image_size: 448
