"""The service under kills, load, limits and time. `make soak` runs the long forms, which print what they measure."""
