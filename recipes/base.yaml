# The first stage of `base`. Rows are few, because a core trains about three a second; on a GPU, raise the counts and steps.
#   semgen train base --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/base
backbone_model: HuggingFaceTB/SmolLM2-135M-Instruct
word_vectors: small
dwe_model: dwe
contextual_model: senses
engine: onnx

max_rows_per_sense: 3
sentence_usages: true
skip_circular: true
mixture:
  wordnet: 21000
  semcor: 2500
  wiktionary: 18000
  wordnet_words: 3500
  wiktionary_words: 2000
  areas: 6500
  given_senses: 3500
usage_share: 0.35
max_validation_rows: 300

variant: parallel
use_contextual: true
usage_weight: 0.15
context_dropout: 0.02
vector_dropout: 0.03
spelling_dropout: 0.04
text_dropout: 0.15
search_defaults:
  definition: {consensus: true, num_guesses: 8, steer: true}
  usage:
    {num_beams: 4, length_penalty: 1.5, min_new_tokens: 6, encoder_no_repeat_ngram_size: 3, consensus: true, num_guesses: 4}

per_device_train_batch_size: 24
per_device_eval_batch_size: 24
learning_rate: 0.001
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 1100, decay_type: linear}
warmup_steps: 20
max_steps: 2400
eval_strategy: steps
eval_steps: 250
save_strategy: steps
save_steps: 25
load_best_model_at_end: false
logging_steps: 10
