# All the GPUs of one machine. Set --num_processes to their number.
#   accelerate launch --config_file multi_gpu.yaml --num_processes 4 -m semgen_hf train base --bf16 true
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"
