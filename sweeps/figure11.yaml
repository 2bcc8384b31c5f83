# Figure 11: restoration on each localization dataset.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: shapes_localization,coco_one,vg_one
