"""HDR-VLM: a vision-language rater of HDR colour grading."""
