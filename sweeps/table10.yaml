# Table 10: accuracy on photos and their mirror images.
defaults: [pathways_paper, _self_]

hydra:
  sweeper:
    params:
      dataset: controlled_clevr,controlled_images,coco_two,vg_two,vsr,coco_one,vg_one
      protocol: open
      intervention: baseline_pairs
