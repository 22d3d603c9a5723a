"""What HDR-Q and HDR-VLM share: the backbone, its answers and the policy-gradient loop."""
