# Table 7: the cells of Table 1, by dataset.
defaults: [table1, _self_]
