defaults: [auto, _self_]

_target_: pathways.models.families.chameleon.Chameleon
name: chameleon
path: facebook/chameleon-7b
mem_gb: 64
timeout_min: 480
