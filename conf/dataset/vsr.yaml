# @package _global_
# Visual Spatial Reasoning, zero-shot splits.
defaults:
  - override /task: relations

dataset:
  _target_: pathways.data.vsr.Vsr
  name: vsr
  task: relations
  skip_missing: false
  split: test  # train, dev or test
