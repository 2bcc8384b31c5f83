# @package _global_
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.shapes.Shapes
  name: shapes
  task: relations
  image_size: 448
