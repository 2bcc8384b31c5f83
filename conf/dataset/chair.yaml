# @package _global_
# CHAIR: 500 COCO photos to describe.
defaults:
  - override /task: captioning

dataset:
  _target_: pathways.data.chair.Chair
  name: chair
  task: captioning
  skip_missing: false
