# @package _global_
# What's Up: one object in a COCO photo.
defaults:
  - override /task: localization

dataset:
  _target_: pathways.data.whatsup.CocoOne
  name: coco_one
  task: localization
  skip_missing: false
