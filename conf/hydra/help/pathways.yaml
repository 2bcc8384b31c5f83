app_name: pathways
header: Pathways shows how a vision-language model gets from an image to its answer.
footer: "Other commands: pathways status | report | sync | dashboard | datasets | fetch | inspect"
template: |
  ${hydra.help.header}

    python launch.py model=smolvlm task=recognition intervention=patch limit=16
    python launch.py -m model=qwen3vl,internvl task=relations intervention=patch_text
    python launch.py -m -cn figure4 hydra/launcher=slurm

  == Groups (group=member) ==

  $APP_CONFIG_GROUPS
  == Settings (key=value) ==

  $CONFIG
  ${hydra.help.footer}
