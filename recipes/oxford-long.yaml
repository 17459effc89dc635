# Semantics-Generator's longer run in docs/paper-results.md. It takes the departures of the bundled `small`.
#   semgen train oxford-long --train_file data/oxford/train.jsonl --validation_file data/oxford/validation.jsonl
extends: paper/semgen.yaml
word_vectors: small
vocabulary: subword
vocab_size: 5000

sense_residual: true
freeze_embeddings: false
share_context_embeddings: true
tie_word_embeddings: true
dropout: 0.15

learning_rate: 0.003
weight_decay: 0.05
lr_scheduler_type: linear
warmup_steps: 100
max_steps: 6000
eval_strategy: steps
eval_steps: 500
save_strategy: steps
save_steps: 500
load_best_model_at_end: false

generation: {} # Our default decoding, which beat the paper's on the validation rows
