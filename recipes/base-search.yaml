# The bundled `base`: the first stage's model, taught the choices of its own search, so that a narrower one finds them.
#   torchrun --nproc_per_node 2 -m semgen_hf train base-search --semcor semcor.zip --wiktionary WIKTIONARY
extends: base
output_dir: runs/base-search
model_name_or_path: runs/base
word_vectors: null
dwe_model: null
contextual_model: null

learn_search: true
mixture:
  wordnet: 4400
  semcor: 400
  wiktionary: 1400
  wordnet_words: 200
  wiktionary_words: 100
  areas: 600
  given_senses: 300
usage_share: 0.15
search_defaults:
  definition: {consensus: true, num_guesses: 2, steer: true, rewrite: true}
  usage:
    {num_beams: 4, length_penalty: 1.5, min_new_tokens: 6, encoder_no_repeat_ngram_size: 3, consensus: true, num_guesses: 4}

per_device_train_batch_size: 12  # On each of two processes.
learning_rate: 0.0003
lr_scheduler_type: linear
lr_scheduler_kwargs: {}
warmup_steps: 10
max_steps: 308
eval_strategy: "no"
