# @package _global_
# What's Up: two objects in a Visual Genome photo.
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.whatsup.VgTwo
  name: vg_two
  task: relations
  skip_missing: false
