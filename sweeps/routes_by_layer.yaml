# Where along the depth each route is used, and when the answer can be read off.
defaults:
  - config
  - override intervention: patch_route
  - _self_

hydra:
  sweeper:
    params:
      intervention: patch_route,logit_lens

intervention:
  window: 4
  routes: [image_to_last, image_to_text, image_to_template]
