# Row B of Table 3: the word's vector also joins every input (Noraset et al. 2017).
extends: semgen.yaml
baseline: s_i
