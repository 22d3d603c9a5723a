"""What the four models share: data, the video loader, the trainer and model folders."""
