# Does a quantizing projector install the circuit? Each variant is trained when its first cell needs it.
defaults: [config, _self_]

sweeps: [circuit_gates, circuit_switch_off]

hydra:
  sweeper:
    params:
      model: llava16
      projector: none,vq,fsq,mlp,bottleneck
      projector.captions: llava_pretrain
