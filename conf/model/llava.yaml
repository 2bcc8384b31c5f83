defaults: [auto, _self_]

_target_: pathways.models.families.llava.Llava
name: llava
path: llava-hf/llava-1.5-7b-hf
mem_gb: 64
timeout_min: 360
