# Figure 5: the decoder starts from the context embedding.
extends: ../semgen.yaml
initial_state: context
