# @package _global_
# What's Up: staged photos of an object and a piece of furniture.
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.whatsup.ControlledImages
  name: controlled_images
  task: relations
  skip_missing: false
