"""MOS and JOD scaling, what to rate next, reports and releases."""
