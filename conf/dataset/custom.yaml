# @package _global_
# Your own table: see docs/own-data.md.
defaults:
  - override /task: custom

dataset:
  _target_: pathways.data.custom.Custom
  name: custom
  task: null
  skip_missing: false
  path: null
