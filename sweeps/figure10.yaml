# Figure 10: restoration on each relations dataset.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: shapes_relations,controlled_clevr,controlled_images,coco_two,vg_two,vsr
