"""Print the UUID of each GPU that this process may use. Numbers will not do to tell GPUs apart across
workers, since a scheduler such as Slurm shows each job its own as number 0."""

import torch

from training.devices import usable_devices

if __name__ == "__main__":
    for device in usable_devices():
        if device.type == "cuda":
            print(torch.cuda.get_device_properties(device).uuid)
