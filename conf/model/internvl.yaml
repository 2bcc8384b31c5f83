defaults: [auto, _self_]

_target_: pathways.models.families.internvl.InternVL
name: internvl
path: OpenGVLab/InternVL3_5-4B-HF
mem_gb: 48
timeout_min: 240
