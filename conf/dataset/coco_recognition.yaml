# @package _global_
# Questions about small objects in COCO photos.
defaults:
  - override /task: recognition

dataset:
  _target_: pathways.data.coco_recognition.CocoRecognition
  name: coco_recognition
  task: recognition
  skip_missing: false
