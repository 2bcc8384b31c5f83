_target_: pathways.experiments.vcd.Vcd
name: vcd
# Give lists to tune on held-out pictures.
alpha: 1.0
step: 500 # of the diffusion that makes the noisy picture, from 0 to 999
sample: true # false decodes replies greedily
replies: 20 # questions that also get a short reply, for the sanity check
