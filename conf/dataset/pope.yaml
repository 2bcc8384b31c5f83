# @package _global_
# POPE: is this object in a COCO photo?
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.pope.Pope
  name: pope
  task: presence
  skip_missing: false
  split: adversarial # or popular, or random
