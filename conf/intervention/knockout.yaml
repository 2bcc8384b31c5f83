_target_: pathways.experiments.knockout.KnockOutRoutes
name: knockout
routes: [image_to_last, image_to_text, text_to_last]
window: null # with one, each result knocks out this many layers, from its own on
site: attention # or head: one head of one layer at a time
