# Figure 9: restoration on each recognition dataset.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: shapes_recognition,coco_recognition
