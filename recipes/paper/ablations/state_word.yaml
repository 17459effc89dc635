# Figure 5: the decoder starts from the word vector.
extends: ../semgen.yaml
initial_state: word
