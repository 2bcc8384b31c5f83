_target_: pathways.experiments.knockout.KnockOutRoutes
name: knockout
routes: [image_to_last, image_to_text, text_to_last]
