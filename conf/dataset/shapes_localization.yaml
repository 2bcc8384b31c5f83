# @package _global_
defaults:
  - override /task: localization

dataset:
  _target_: pathways.data.shapes.Shapes
  name: shapes
  task: localization
  image_size: 448
