# Table 12: attention knockouts on Qwen3-VL, by dataset.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: >-
        shapes_recognition,
        shapes_relations,controlled_clevr,controlled_images,coco_two,vg_two,vsr,
        shapes_localization,coco_one,vg_one
      intervention: knockout,no_image
