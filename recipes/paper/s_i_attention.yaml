# Row G of Table 3: a mask from the averaged context filters the vector (Gadetsky et al. 2018).
extends: semgen.yaml
baseline: s_i_attention
