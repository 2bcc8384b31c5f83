# Every table and figure of the paper. The other sweeps are parts of this one, and share its cells.
defaults: [config, _self_]

hydra:
  sweeper:
    params:
      model: qwen3vl,internvl,llava
      dataset: >-
        shapes_recognition,coco_recognition,
        shapes_relations,controlled_clevr,controlled_images,coco_two,vg_two,vsr,
        shapes_localization,coco_one,vg_one
      protocol: open,choices
      intervention: patch,patch_text_all_layers,corrupt,knockout,baseline,no_image,baseline_pairs
