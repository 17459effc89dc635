# A further stage for `small`: it learns to read the sense encoder, and to write whole sentences.
#   semgen train small-senses --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/small-senses
model_name_or_path: small
contextual_model: senses

max_rows_per_sense: 3
sentence_usages: true
skip_circular: true
mixture:
  semcor: 15000
  wordnet_words: 45000
  wiktionary_words: 70000
  areas: 25000
  given_senses: 20000
usage_share: 0.5

usage_weight: 0.4
dropout: 0.15
context_dropout: 0.05
vector_dropout: 0.05
spelling_dropout: 0.2

per_device_train_batch_size: 128
learning_rate: 0.0015
weight_decay: 0.05
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 6000, decay_type: linear}
warmup_steps: 50
max_steps: 10000
eval_strategy: steps
eval_steps: 250
save_strategy: steps
save_steps: 125
load_best_model_at_end: false
logging_steps: 50
