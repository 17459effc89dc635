model_name_or_path: small
variant: definition
train_file: sailing.csv
validation_file: sailing-validation.csv
output_dir: runs/sailing
num_train_epochs: 8
per_device_train_batch_size: 8
learning_rate: 0.0005
