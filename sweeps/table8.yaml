# Table 8: corrupted patching, by dataset. The paper runs it without VSR.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      dataset: >-
        shapes_recognition,coco_recognition,
        shapes_relations,controlled_clevr,controlled_images,coco_two,vg_two,
        shapes_localization,coco_one,vg_one
      intervention: corrupt
