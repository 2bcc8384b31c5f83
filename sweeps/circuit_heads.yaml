# Some heads of layer 0: the top three, top eight, bottom eight and a random eight by their attention on the image.
# These are VILA-U's, of 32. For another model, give its own, from the attention map of circuit_gates.
defaults: [circuit_switch_off, _self_]

hydra:
  sweeper:
    params:
      dataset: pope
      layers: 0
      intervention.heads: "[6,7,14],[2,3,6,7,13,14,17,23],[0,8,15,18,25,26,28,29],[1,8,13,15,16,24,28,31]"
