# Figure 5: the decoder starts from zeros.
extends: ../semgen.yaml
initial_state: zeros
