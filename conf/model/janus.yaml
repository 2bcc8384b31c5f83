defaults: [auto, _self_]

_target_: pathways.models.families.janus.Janus
name: janus
path: deepseek-community/Janus-Pro-7B
mem_gb: 64
timeout_min: 360
