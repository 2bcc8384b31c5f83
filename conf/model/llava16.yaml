defaults: [auto, _self_]

_target_: pathways.models.families.llava16.Llava16
name: llava16
path: llava-hf/llava-v1.6-vicuna-7b-hf
mem_gb: 64
timeout_min: 720
