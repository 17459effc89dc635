# Row C of Table 3: a tanh layer mixes the vector into the output state (Noraset et al. 2017).
extends: semgen.yaml
baseline: s_h
