# @package _global_
defaults:
  - override /task: recognition

dataset:
  _target_: pathways.data.shapes.Shapes
  name: shapes
  task: recognition
  image_size: 448
