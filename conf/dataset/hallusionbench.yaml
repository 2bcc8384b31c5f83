# @package _global_
# HallusionBench's questions that come with an image.
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.hallusionbench.HallusionBench
  name: hallusionbench
  task: presence
  skip_missing: false
