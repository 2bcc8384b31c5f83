defaults:
  - _self_
  - model: smolvlm
  - projector: none
  - protocol: open # in this order, a dataset can bring its task, and a task its protocol
  - task: recognition
  - dataset: shapes
  - intervention: patch
  - override hydra/launcher: local
  - override hydra/help: pathways

layers: all # or a list [0,4,8], or a half-open range 0:12
split: all # or tuning, a held-out fifth of the pictures; or scoring, the rest
limit: null # a seeded sample of that many examples or pairs, balanced over answers
shard: 0/1 # i/n: one of n disjoint parts of the examples
require_correct: true # patching summaries count only what the model answers correctly unedited
scoring: spellings # or paper: only the bare lower-case token stands for an answer
engine: fast # or reference: plain hooks, one whole pass per record
seed: 0
output_dir: outputs
data_dir: data

wandb:
  mode: auto # online if logged in and reachable, else offline; or offline, or disabled
  project: pathways
  entity: null
  group: null # the sweep file's name, else the command line's overrides
