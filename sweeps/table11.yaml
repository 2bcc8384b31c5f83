# Table 11: the cells of Table 8, by kind of corruption.
defaults: [table8, _self_]
