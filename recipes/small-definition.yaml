# The first stage of the bundled `small`: definitions alone.
#   torchrun --nproc_per_node 2 -m semgen_hf train small-definition --semcor semcor.zip
output_dir: runs/small-definition
word_vectors: small
max_rows_per_sense: 3

variant: definition
vocab_size: 8000
sense_residual: true
freeze_embeddings: false
share_context_embeddings: true
tie_word_embeddings: true
dropout: 0.15
context_dropout: 0.1
vector_dropout: 0.08
spelling_dropout: 0.3

per_device_train_batch_size: 64
learning_rate: 0.004
weight_decay: 0.05
lr_scheduler_type: linear
warmup_steps: 100
max_steps: 2800
eval_strategy: steps
eval_steps: 400
save_strategy: steps
save_steps: 400
logging_steps: 100
