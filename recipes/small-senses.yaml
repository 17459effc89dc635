# The fourth stage of `small`: it learns to read the sense encoder, and to write whole sentences.
#   torchrun --nproc_per_node 2 -m semgen_hf train small-senses --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/small-senses
model_name_or_path: runs/small
contextual_model: senses
engine: onnx

max_rows_per_sense: 3
sentence_usages: true
skip_circular: true
mixture:
  semcor: 15000
  wordnet_words: 25000
  wiktionary_words: 15000
  areas: 30000
  given_senses: 20000
  hinted: 200000
usage_share: 0.7
max_validation_rows: 1000

usage_weight: 0.4
dropout: 0.15
context_dropout: 0.05
vector_dropout: 0.05
spelling_dropout: 0.2

per_device_train_batch_size: 128  # On each of two processes.
learning_rate: 0.002
weight_decay: 0.05
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 1700, decay_type: linear}
warmup_steps: 50
max_steps: 2500
eval_strategy: steps
eval_steps: 250
save_strategy: steps
save_steps: 50
load_best_model_at_end: false
logging_steps: 50
