# @package _global_
# What's Up: one object in a Visual Genome photo.
defaults:
  - override /task: localization

dataset:
  _target_: pathways.data.whatsup.VgOne
  name: vg_one
  task: localization
  skip_missing: false
