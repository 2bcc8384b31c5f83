# @package _global_
# Questions answered with yes or no.
defaults:
  - override /protocol: bare

task:
  name: presence
  question: Is there {object1} in the image? # the object comes with its article
