# @package _global_
# Free descriptions, scored by the objects that they name.
defaults:
  - override /protocol: bare

task:
  name: captioning
  question: Please describe this image in detail.
  max_new_tokens: 512
