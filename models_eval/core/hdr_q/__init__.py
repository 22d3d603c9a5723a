"""HDR-Q: a vision-language rater of HDR user videos, trained by HAPO."""
