# Table 2: whether answers follow the text or the image, when the text is patched at all layers.
defaults: [figure4, _self_]

hydra:
  sweeper:
    params:
      intervention: patch_text_all_layers
