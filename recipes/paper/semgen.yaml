# Semantics-Generator, row H of Table 3, with the settings of section 6.3. The other systems extend this file.
#   semgen train paper/semgen --train_file train.json --validation_file valid.json --word_vectors word2vec.bin \
#     --contextual_model ELMO_FOLDER
# The layer sizes are the configs' defaults. The paper gives no vocabulary size, batch size, rate or epoch count.
vocabulary: word
vocab_size: 30000
freeze_embeddings: true
headword_marker: none
pretrain_epochs: 0

per_device_train_batch_size: 64
learning_rate: 0.001
lr_scheduler_type: constant
num_train_epochs: 20
logging_steps: 100

generation:
  do_sample: true
  temperature: 0.05
  top_k: 0
  no_repeat_ngram_size: 0
