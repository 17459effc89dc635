# Table 5: the word vector without additional embeddings.
extends: ../semgen.yaml
use_characters: false
use_contextual: false
