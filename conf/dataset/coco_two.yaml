# @package _global_
# What's Up: two objects in a COCO photo.
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.whatsup.CocoTwo
  name: coco_two
  task: relations
  skip_missing: false
