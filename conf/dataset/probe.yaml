# @package _global_
# The 500 paired records of the circuit diagnosis, drawn from POPE and NaturalBench.
defaults:
  - override /task: presence

dataset:
  _target_: pathways.data.probe.Probe
  name: probe
  task: presence
  skip_missing: false
