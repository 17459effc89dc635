# Table 5: the word vector and the contextual embedding.
extends: ../semgen.yaml
use_characters: false
