# Shows the agent every GPU, as `docker run --gpus all` does. Other containers can still use them.
services:
  agent:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, utility]
