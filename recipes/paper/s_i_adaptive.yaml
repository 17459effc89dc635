# Row F of Table 3: the vector of the sense that the context selects joins every input (Gadetsky et al. 2018).
# Give an AdaGram model with --sense_vectors. Without one, senses are fitted to the contexts and --pretrain_file.
extends: semgen.yaml
baseline: s_i_adaptive
